# Some C++ libraries are published by their makers only inside a Python source distribution.

# qrush_download(result package version archive sha256 [option of pip...])
# Downloads `archive` with pip unless it is there already, checks its hash, and gives its path.
function(qrush_download result package version archive sha256)
  set(file "${QRUSH_DOWNLOAD_DIR}/${archive}")
  if(NOT EXISTS "${file}")
    message(STATUS "Downloading ${package} ${version}")
    find_program(host_python NAMES ${Python_EXECUTABLE} python3 python REQUIRED NO_CACHE)
    # pip prepares a source distribution's metadata. Build isolation would install all of its
    # build requirements for that (JAX, for ALE), so it gets just the build back ends instead.
    set(tools "${QRUSH_DOWNLOAD_DIR}/tools")
    set(clean_env ${CMAKE_COMMAND} -E env --unset=PYTHONPATH --unset=PYTHONNOUSERSITE
                  --unset=_PYTHON_HOST_PLATFORM)
    set(pip ${clean_env} "${tools}/bin/python" -m pip --quiet --disable-pip-version-check)
    file(WRITE "${QRUSH_DOWNLOAD_DIR}/${package}.txt"
         "${package}==${version} --hash=sha256:${sha256}\n")
    execute_process(COMMAND ${clean_env} "${host_python}" -m venv "${tools}"
                    COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND ${pip} install scikit-build-core setuptools wheel
                    COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND ${pip} download --no-deps ${ARGN} --no-build-isolation
                            --dest "${QRUSH_DOWNLOAD_DIR}" -r "${QRUSH_DOWNLOAD_DIR}/${package}.txt"
                    COMMAND_ERROR_IS_FATAL ANY)
  endif()
  file(SHA256 "${file}" found)
  if(NOT found STREQUAL sha256)
    message(FATAL_ERROR "${file} has SHA-256 ${found}, not ${sha256}; delete it and try again")
  endif()
  set(${result} "${file}" PARENT_SCOPE)
endfunction()

# qrush_fetch_source_distribution(package version archive sha256 result adapt [input...])
# Sets `result` to the unpacked folder. When the archive or an input file changes, it is unpacked
# afresh and the function `adapt` edits it.
function(qrush_fetch_source_distribution package version archive sha256 result adapt)
  qrush_download(file ${package} ${version} ${archive} ${sha256} --no-binary ${package})
  set(stamp ${sha256})
  foreach(input IN LISTS ARGN)
    file(SHA256 "${input}" input_hash)
    string(APPEND stamp ${input_hash})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${input}")
  endforeach()
  string(SHA256 stamp ${stamp})

  string(REPLACE ".tar.gz" "" folder "${PROJECT_BINARY_DIR}/_deps/${archive}")
  set(${result} "${folder}")
  if(NOT EXISTS "${folder}/${stamp}")
    file(REMOVE_RECURSE "${folder}")
    file(ARCHIVE_EXTRACT INPUT "${file}" DESTINATION "${PROJECT_BINARY_DIR}/_deps" TOUCH)
    cmake_language(CALL ${adapt})
    # Last, so that a tree whose edits failed or were interrupted is never used.
    file(TOUCH "${folder}/${stamp}")
  endif()
  return(PROPAGATE ${result})
endfunction()
