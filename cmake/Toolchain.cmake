# Stops with one message if CMake or a chosen compiler is too old. If the system's own compiler is,
# GCC comes from conda-forge. It is read before project(), which would remember the old compiler, and
# any CMake can read it. `./run` calls it as a script.

function(qrush_require_toolchain)
  set(faults "")
  if(CMAKE_VERSION VERSION_LESS 4.4)
    string(APPEND faults "CMake is ${CMAKE_VERSION}. ")
  endif()

  separate_arguments(CMAKE_CXX_COMPILER_ARG1)
  set(compiler ${CMAKE_CXX_COMPILER} ${CMAKE_CXX_COMPILER_ARG1})
  if(NOT compiler)
    set(compiler "$ENV{CXX}")
    separate_arguments(compiler)
  endif()
  if(NOT compiler AND NOT CMAKE_TOOLCHAIN_FILE)
    set(compiler c++)
    string(COMPARE EQUAL "${CMAKE_HOST_SYSTEM_NAME}" Linux is_replaceable)
  endif()
  file(READ ${CMAKE_CURRENT_LIST_DIR}/toolchain-advice.txt advice)
  string(REPLACE "\n" " " advice "${advice}")
  if(compiler)
    execute_process(COMMAND ${compiler} -std=c++23 -E ${CMAKE_CURRENT_LIST_DIR}/compiler_check.cpp
                    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(failed AND is_replaceable AND NOT faults)
      include(${CMAKE_CURRENT_LIST_DIR}/CondaForge.cmake)
      qrush_fetch_compiler("The compiler, c++, is missing or too old. ${advice}")
    elseif(failed)
      string(REPLACE ";" " " compiler "${compiler}")
      string(APPEND faults "The compiler, ${compiler}, is missing or too old. ")
    endif()
  endif()

  if(faults)
    message(FATAL_ERROR "${faults}${advice}")
  endif()
endfunction()

qrush_require_toolchain()
