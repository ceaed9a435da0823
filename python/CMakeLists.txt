execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# qrush_python_module(target [option of nanobind_add_module...] file...)
function(qrush_python_module target)
  nanobind_add_module(${target} NOMINSIZE NB_SUPPRESS_WARNINGS ${ARGN})
  qrush_configure_target(${target})
  target_compile_options(${target} PRIVATE -Wno-pedantic)
  # The process may hold other copies of ALE and Box2D, and an older C++ library than ours. So the
  # module has a C++ library of its own, and shows the loader nothing but its entry point.
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/src/exports.map)
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--version-script=${exports})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
  # Likewise the compiler's arithmetic helpers. Only the unwinder is shared, as threads need it to be.
  string(APPEND CMAKE_CXX_STANDARD_LIBRARIES " -l:libstdc++.a -lgcc")
  return(PROPAGATE CMAKE_CXX_STANDARD_LIBRARIES)
endfunction()

qrush_python_module(qrush_python
  src/encoder.cpp src/game_score.cpp src/gym_bridge.cpp src/gym_source.cpp src/gym_vector.cpp
  src/mask_reader.cpp src/module.cpp src/number_array.cpp src/policy_bindings.cpp src/stacks.cpp
  src/report_bindings.cpp src/training_bindings.cpp)
target_link_libraries(qrush_python PRIVATE qrush_command)
target_compile_definitions(qrush_python PRIVATE QRUSH_VERSION="${PROJECT_VERSION}")
set_target_properties(nanobind-static PROPERTIES COMPILE_WARNING_AS_ERROR OFF)

# The build tree holds the package as a wheel does, made of links: PYTHONPATH=build/dev/python.
set(package ${CMAKE_CURRENT_BINARY_DIR}/qrush)
set_target_properties(qrush_python PROPERTIES
  OUTPUT_NAME core LIBRARY_OUTPUT_DIRECTORY ${package}/_native INSTALL_RPATH $ORIGIN
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/qrush qrush/*.py)
foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/qrush/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/share ${package}/share SYMBOLIC)

if(SKBUILD)
  # The wheel carries every library but those that any Linux with Python has. An RPATH, unlike a
  # RUNPATH, also serves the libraries' own dependencies.
  target_link_options(qrush_python PRIVATE LINKER:--disable-new-dtags)
  install(TARGETS qrush_python
          RUNTIME_DEPENDENCIES PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|z|gcc_s|stdc\\+\\+)\\.so"
          LIBRARY DESTINATION _native)
endif()
