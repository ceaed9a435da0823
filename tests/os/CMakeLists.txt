qrush_test(os SOURCES command_test.cpp model_test.cpp USES policy)
add_dependencies(test_os qrush)
# Wine starts Windows's programs for those that it runs; qemu starts none.
if(NOT WIN32)
  set(emulator ${CMAKE_CROSSCOMPILING_EMULATOR})
endif()
target_compile_definitions(test_os PRIVATE QRUSH_COMMAND="$<TARGET_FILE:qrush>"
                                           QRUSH_EMULATOR="${emulator}")
