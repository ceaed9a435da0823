find_package(GTest REQUIRED)
include(GoogleTest)

# qrush_test(name SOURCES file... [USES layer...] [LINKS target...]) builds test_<name>.
function(qrush_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;LINKS")
  list(TRANSFORM arg_USES PREPEND qrush_)
  add_executable(test_${name} ${arg_SOURCES})
  qrush_configure_target(test_${name})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(test_${name} PRIVATE
                             QRUSH_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
  target_link_libraries(test_${name} PRIVATE ${arg_USES} ${arg_LINKS} GTest::gmock_main)
  gtest_discover_tests(test_${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
endfunction()

foreach(layer base device replay env agent io run play)
  add_subdirectory(${layer})
endforeach()
add_subdirectory(fuzz)
if(QRUSH_BUILD_PYTHON)
  add_subdirectory(probe)
endif()

# UBSan is for our own code. The emulator and the physics keep the checks of memory and threads.
if(CMAKE_CXX_FLAGS MATCHES "undefined")
  target_compile_options(ale PRIVATE -fno-sanitize=undefined)
  target_compile_options(box2d PRIVATE -fno-sanitize=undefined)
endif()
