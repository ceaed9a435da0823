# A domain of its own keeps it apart from the package's module, which has another C++ library.
qrush_python_module(qrush_probe NB_DOMAIN qrush_probe probe.cpp)
target_include_directories(qrush_probe PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(qrush_probe PRIVATE qrush_agent qrush_settings)
target_compile_options(qrush_probe PRIVATE -O1)
set_target_properties(qrush_probe PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python)
