# `cmake --install`: the command, the headers, and all layers as the one library qrush::qrush, whose
# users then need none of our dependencies' headers. Each binary finds the ROMs in ../share.

include(CMakePackageConfigHelpers)

add_library(qrush_library SHARED $<TARGET_OBJECTS:qrush_settings> $<TARGET_OBJECTS:qrush_policy>
                                 $<TARGET_OBJECTS:qrush_train> $<TARGET_OBJECTS:qrush_play>
                                 $<TARGET_OBJECTS:qrush_report>)
add_library(qrush::qrush ALIAS qrush_library)
target_link_libraries(qrush_library PRIVATE qrush_train qrush_play qrush_report)
target_compile_features(qrush_library PUBLIC cxx_std_20)
target_include_directories(qrush_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                $<INSTALL_INTERFACE:include>)
set_target_properties(qrush_library PROPERTIES
  OUTPUT_NAME qrush EXPORT_NAME qrush LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

install(TARGETS qrush RUNTIME DESTINATION bin)
install(FILES ${qrush_dlls} DESTINATION bin)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/qrush/roms LICENSES DESTINATION share/qrush)
install(FILES LICENSE NOTICE.md DESTINATION share/qrush)
install(TARGETS qrush_library EXPORT qrush LIBRARY DESTINATION lib)
install(DIRECTORY include/qrush DESTINATION include)
install(EXPORT qrush NAMESPACE qrush:: FILE qrushConfig.cmake DESTINATION lib/cmake/qrush)
write_basic_package_version_file(qrushConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/qrushConfigVersion.cmake DESTINATION lib/cmake/qrush)
