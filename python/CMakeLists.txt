# qrush_python_module(target [option of nanobind_add_module...] file...)
function(qrush_python_module target)
  nanobind_add_module(${target} STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${ARGN})
  qrush_configure_target(${target})
  target_compile_options(${target} PRIVATE -Wno-pedantic)
  if(NOT LINUX)
    return()  # Elsewhere, one library's symbols never take the place of another's.
  endif()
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
  src/block.cpp src/dataset_bindings.cpp src/network_block.cpp src/replay_block.cpp
  src/vector_env_block.cpp
  src/encoder.cpp src/game_score.cpp src/gym_bridge.cpp src/gym_source.cpp src/gym_vector.cpp
  src/mask_reader.cpp src/module.cpp src/number_array.cpp src/policy_bindings.cpp src/stacks.cpp
  src/game_group.cpp src/gym_group.cpp
  src/report_bindings.cpp src/training_bindings.cpp)
target_link_libraries(qrush_python PRIVATE qrush_command)
target_compile_definitions(qrush_python PRIVATE QRUSH_VERSION="${PROJECT_VERSION}")
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    set_target_properties(${library} PROPERTIES COMPILE_WARNING_AS_ERROR OFF)
  endif()
endforeach()

set_target_properties(qrush_python PROPERTIES OUTPUT_NAME core UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(SKBUILD)
  install(TARGETS qrush_python LIBRARY DESTINATION _native)
  install(FILES ${qrush_dlls} DESTINATION _native)
  if(LINUX)
    # conda-forge's GCC names its own folder, which users lack. All that the module looks for is
    # cuBLAS: where pip puts it, and then where a toolkit does.
    set(module "\${CMAKE_INSTALL_PREFIX}/_native/$<TARGET_FILE_NAME:qrush_python>")
    if(qrush_has_cuda)
      set(pip_cublas $ORIGIN/../../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib)
      set(folders ${pip_cublas}:${QRUSH_CUBLAS_DIR})
      target_link_options(qrush_python PRIVATE LINKER:-rpath,${folders})
      install(CODE "file(RPATH_SET FILE \"${module}\" NEW_RPATH [[${folders}]])")
    else()
      install(CODE "file(RPATH_REMOVE FILE \"${module}\")")
    endif()
  endif()
  return()
endif()

# The build tree holds the package as a wheel does, made of links: PYTHONPATH=build/dev/python.
set(package ${CMAKE_CURRENT_BINARY_DIR}/qrush)
set_target_properties(qrush_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}/_native)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/qrush qrush/*.py)
foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/qrush/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/share ${package}/share SYMBOLIC)
