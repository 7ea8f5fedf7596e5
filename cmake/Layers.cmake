# unspool_layer(NAME [USES layer...] [LIBRARIES library...])
#
# Makes the library unspool_NAME of every source in the current folder but main.c. A layer's include path holds
# a link to itself and to the layers it uses, and nothing else: a forbidden dependency does not compile.
function(unspool_layer name)
  cmake_parse_arguments(layer "" "" "USES;LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.h)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  add_library(unspool_${name} STATIC ${sources})
  # The programs and libunspool share one set of objects.
  if(NOT UNSPOOL_RECORDER_ONLY)
    set_target_properties(unspool_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_options(unspool_${name} PRIVATE -fno-semantic-interposition)
  endif()

  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)
  target_include_directories(unspool_${name} PUBLIC ${view})

  list(TRANSFORM layer_USES PREPEND unspool_)
  target_link_libraries(unspool_${name} PUBLIC ${layer_USES} ${layer_LIBRARIES})
endfunction()
