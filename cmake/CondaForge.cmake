# Packages of conda-forge, for what the system lacks. It is read before project().

set(QRUSH_DOWNLOAD_DIR "${CMAKE_CURRENT_BINARY_DIR}/downloads"
    CACHE PATH "Where downloads are kept; put them here to build without a network")
if(DEFINED ENV{QRUSH_DOWNLOAD_DIR})
  set(QRUSH_DOWNLOAD_DIR "$ENV{QRUSH_DOWNLOAD_DIR}")
endif()

# qrush_conda_forge(result name advice argument...)
# Sets `result` to a folder that holds the packages, or stops with `advice`.
function(qrush_conda_forge result name advice)
  set(folder ${QRUSH_DOWNLOAD_DIR}/conda-forge/${name})
  # pip hides the installed packages from a build, and so from a conda written in Python.
  execute_process(COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH
                          bash ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../scripts/conda_forge ${folder} ${ARGN}
                  RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "${advice}")
  endif()
  set(${result} ${folder} PARENT_SCOPE)
endfunction()

# conda-forge's name for the system that is built for.
function(qrush_conda_platform result)
  set(systems_Linux linux)
  set(systems_Darwin osx)
  set(systems_Windows win)
  string(REGEX REPLACE "x86_64|AMD64" 64 processor ${CMAKE_SYSTEM_PROCESSOR})
  set(${result} ${systems_${CMAKE_SYSTEM_NAME}}-${processor} PARENT_SCOPE)
endfunction()

# Chooses conda-forge's GCC, with a C library old enough for any Linux of today.
function(qrush_fetch_compiler advice)
  cmake_host_system_information(RESULT processor QUERY OS_PLATFORM)
  set(packages_x86_64 gxx_linux-64=16 sysroot_linux-64=2.28)
  set(packages_aarch64 gxx_linux-aarch64>=15 sysroot_linux-aarch64=2.28)
  qrush_conda_forge(folder compiler "${advice}" ${packages_${processor}})
  set(CMAKE_CXX_COMPILER ${folder}/bin/${processor}-conda-linux-gnu-c++ CACHE FILEPATH "" FORCE)
endfunction()
