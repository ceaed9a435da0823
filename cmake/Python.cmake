# Finds the Python that the package is for, and nanobind. From 3.12 on, one module serves them all.

set(python_parts Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
if(CMAKE_CROSSCOMPILING)
  # The headers are the other system's, but the interpreter that has nanobind is this one's.
  find_package(Python 3.12 REQUIRED COMPONENTS ${python_parts})
  add_executable(Python::Interpreter IMPORTED)
  set(Python_INTERPRETER_ID Python)
  if(WIN32)
    set(NB_SUFFIX_S .pyd)
  endif()
else()
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
  set(python_version ${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
  # Its headers may be missing, or like Debian's need a folder that only the system's compiler has.
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import sysconfig; print(sysconfig.get_path('include'))"
                  OUTPUT_VARIABLE python_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
  try_compile(has_python_headers SOURCE_FROM_CONTENT python.cpp "#include <pyconfig.h>\nint main() {}"
              CMAKE_FLAGS -DINCLUDE_DIRECTORIES=${python_headers} NO_CACHE)
  if(NOT has_python_headers)
    qrush_conda_forge(python python-${python_version}
      "Python's headers are missing. On Debian or Ubuntu, run: sudo apt-get install python3-dev"
      --no-deps python=${python_version})
    set(Python_INCLUDE_DIR ${python}/include/python${python_version})
  endif()
  find_package(Python REQUIRED COMPONENTS Interpreter ${python_parts})
endif()

execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
