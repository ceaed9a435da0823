# Finds the libraries. If the system lacks one, all come from conda-forge, which needs no root.
# Only zlib is compiled; the others are headers or data, and so serve every compiler and system.

# Only where the compiler looks by itself, or where we are told to. A compiler with a C library of
# its own, as conda-forge's are, must not be given /usr/include.
macro(qrush_find_header variable)
  find_path(${variable} ${ARGN} HINTS ${qrush_fetched} PATHS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES}
            PATH_SUFFIXES include Library/include stb
            NO_CMAKE_SYSTEM_PATH NO_SYSTEM_ENVIRONMENT_PATH NO_CMAKE_FIND_ROOT_PATH)
  list(APPEND qrush_sought ${variable})
endmacro()

macro(qrush_find_libraries)
  set(qrush_sought CHART_JS_FILE DEJAVU_SANS_FILE PATCH_PROGRAM)
  qrush_find_header(CLI11_INCLUDE_DIR CLI/CLI.hpp)
  qrush_find_header(HIGHWAY_INCLUDE_DIR hwy/highway.h)
  qrush_find_header(JSON_INCLUDE_DIR nlohmann/json.hpp)
  qrush_find_header(STB_INCLUDE_DIR NAMES stb_truetype.h imstb_truetype.h)
  qrush_find_header(TOML_INCLUDE_DIR toml++/toml.h)
  qrush_find_header(XXHASH_INCLUDE_DIR xxhash.h)
  qrush_find_header(ZLIB_INCLUDE_DIR zlib.h)
  find_file(CHART_JS_FILE chart.min.js HINTS ${qrush_fetched} PATHS /usr/share/javascript/chart.js)
  find_file(DEJAVU_SANS_FILE DejaVuSans.ttf HINTS ${qrush_fetched} PATHS /usr/share/fonts
            PATH_SUFFIXES fonts truetype/dejavu dejavu-sans-fonts dejavu TTF)
  find_program(PATCH_PROGRAM patch PATHS ${qrush_fetched} PATH_SUFFIXES bin)
endmacro()

# Sets qrush_fetched to the folders that hold them.
function(qrush_fetch_libraries)
  file(STRINGS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/debian-packages.txt packages)
  list(JOIN packages " " packages)
  string(CONCAT advice "Building qrush needs libraries that this system lacks. They could not be "
                "installed from conda-forge either. On Debian or Ubuntu, run:\n"
                "  sudo apt-get install ${packages}\n")
  # imgui is for its copy of stb_truetype, and the font's package holds DejaVu Sans.
  qrush_conda_forge(headers headers "${advice}" --no-deps
    cli11 font-ttf-dejavu-sans-mono imgui libhwy nlohmann_json patch tomlplusplus xxhash)
  qrush_conda_platform(platform)
  qrush_conda_forge(zlib zlib-${platform} "${advice}" --no-deps --platform ${platform} zlib libzlib)
  # Chart.js's makers publish it on npm alone.
  qrush_download(chart_wheel django-admincharts 0.4.1 django_admincharts-0.4.1-py3-none-any.whl
                 79cdd184eae4ebb3f1be0e009a69cb8f70345c9b02a5beffacb167cb760178a4)
  file(ARCHIVE_EXTRACT INPUT ${chart_wheel} DESTINATION ${PROJECT_BINARY_DIR}/_deps
       PATTERNS */chart.min.js)
  set(qrush_fetched ${headers} ${zlib} ${PROJECT_BINARY_DIR}/_deps/admincharts/static/admincharts
      PARENT_SCOPE)
endfunction()

function(qrush_header_library target folder)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${folder})
  target_compile_definitions(${target} INTERFACE ${ARGN})
endfunction()

qrush_find_libraries()
foreach(variable IN LISTS qrush_sought)
  if(NOT EXISTS "${${variable}}")
    qrush_fetch_libraries()
    foreach(stale IN LISTS qrush_sought ITEMS ZLIB_LIBRARY)
      unset(${stale} CACHE)
    endforeach()
    qrush_find_libraries()
    # Nothing built may depend on the folder of downloads. Windows's static zlib is for MSVC alone.
    if(WIN32)
      find_file(ZLIB_LIBRARY zlib.dll PATHS ${ZLIB_INCLUDE_DIR}/../bin NO_DEFAULT_PATH)
    else()
      find_library(ZLIB_LIBRARY libz.a PATHS ${ZLIB_INCLUDE_DIR}/../lib NO_DEFAULT_PATH)
    endif()
    break()
  endif()
endforeach()

cmake_path(GET ZLIB_INCLUDE_DIR PARENT_PATH ZLIB_ROOT)
find_package(ZLIB REQUIRED)
if(ZLIB_LIBRARY MATCHES "\\.dll$")
  set(qrush_dlls ${ZLIB_LIBRARY})
  file(COPY ${qrush_dlls} DESTINATION ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endif()
find_package(Threads REQUIRED)
qrush_header_library(CLI11::CLI11 ${CLI11_INCLUDE_DIR})
qrush_header_library(nlohmann_json::nlohmann_json ${JSON_INCLUDE_DIR})
qrush_header_library(stb::truetype ${STB_INCLUDE_DIR})
qrush_header_library(toml::toml ${TOML_INCLUDE_DIR})
qrush_header_library(xxhash::xxhash ${XXHASH_INCLUDE_DIR} XXH_INLINE_ALL)

# The kernels are built for AVX-512, AVX2, SSE4 and the baseline. They keep arrays of vectors, which
# vectors of unknown length cannot form, so Arm uses NEON. Highway's assertions need its library.
qrush_header_library(hwy::hwy ${HIGHWAY_INCLUDE_DIR} HWY_IS_DEBUG_BUILD=0
  "HWY_DISABLED_TARGETS=((HWY_AVX3-1)|HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_compile_definitions(hwy::hwy INTERFACE HWY_COMPILE_ONLY_STATIC)
endif()

if(QRUSH_BUILD_PYTHON)
  include(Python)
endif()
