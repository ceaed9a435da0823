qrush_test(run SOURCES settings_test.cpp train_test.cpp resume_test.cpp budget_test.cpp policy_test.cpp
                       dataset_test.cpp USES train)
target_compile_definitions(test_run PRIVATE QRUSH_DOCS="${PROJECT_SOURCE_DIR}/docs")
# One translation unit compiles GoogleTest's headers once.
set_target_properties(test_run PROPERTIES UNITY_BUILD ON)
