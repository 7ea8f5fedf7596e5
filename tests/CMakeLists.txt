# Tests are found by name, in any folder here:
#   *_test.c    a cmocka program          *_tool.c   a program that Python tests run, built into tools/
#   test_*.py   a Python unittest module
find_package(Python3 REQUIRED COMPONENTS Interpreter)

file(GLOB support CONFIGURE_DEPENDS support/*.c support/*.h)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC unspool_output unspool_record cmocka)

file(GLOB_RECURSE programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.c *_tool.c)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tools)
  if(name MATCHES "_test$")
    string(REGEX REPLACE "\\.c$" "" test ${source})
    add_test(NAME ${test} COMMAND ${name})
    set_tests_properties(${test} PROPERTIES TIMEOUT 600)
  endif()
endforeach()

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(source IN LISTS modules)
  string(REGEX REPLACE "\\.py$" "" test ${source})
  add_test(NAME ${test} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
    ENVIRONMENT "UNSPOOL_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}")
endforeach()

add_subdirectory(fuzz)

foreach(name IN ITEMS library_tool starving_tool)
  target_sources(${name} PRIVATE library/script.c)
  target_link_libraries(${name} PRIVATE libunspool)
endforeach()
target_link_libraries(arguments_test PRIVATE libunspool)
target_link_libraries(library_fuzz PRIVATE libunspool_static)
# For the linter. The examples are built and run against an installed library, by scripts/check-package.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/library/*.c)
add_library(library_examples OBJECT EXCLUDE_FROM_ALL ${examples})
target_link_libraries(library_examples PRIVATE libunspool)

# A plugin for qemu-user, which `make proof-real` builds. Its parts are compiled again, as a shared object needs.
file(GLOB base_sources ${PROJECT_SOURCE_DIR}/src/base/*.c)
add_library(window_tracer MODULE EXCLUDE_FROM_ALL
  proof/real/window_tracer.c support/shadow_stack.c support/trace.c support/window.c ${base_sources})
target_include_directories(window_tracer PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/layers/base)
set_target_properties(window_tracer PROPERTIES
  PREFIX "" C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tools)
