set(QRUSH_GOOGLETEST_SOURCE "" CACHE PATH "For a compiler that the system's GoogleTest does not fit")
if(QRUSH_GOOGLETEST_SOURCE)
  set(gtest ${QRUSH_GOOGLETEST_SOURCE}/googletest)
  set(gmock ${QRUSH_GOOGLETEST_SOURCE}/googlemock)
  add_library(gmock_main STATIC ${gtest}/src/gtest-all.cc ${gmock}/src/gmock-all.cc
                                ${gmock}/src/gmock_main.cc)
  add_library(GTest::gmock_main ALIAS gmock_main)
  target_include_directories(gmock_main SYSTEM PUBLIC ${gtest}/include ${gmock}/include
                                        PRIVATE ${gtest} ${gmock})
  target_link_libraries(gmock_main PUBLIC Threads::Threads)
else()
  find_package(GTest REQUIRED)
endif()
include(GoogleTest)
add_custom_target(qrush_tests)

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
  gtest_discover_tests(test_${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       DISCOVERY_TIMEOUT 60)
  add_dependencies(qrush_tests test_${name})
endfunction()

foreach(layer os base device replay env agent io run play)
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
