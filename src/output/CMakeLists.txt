unspool_layer(output USES compare annotate LIBRARIES z traceevent)

# embed(NAME FILE...): the files, joined, as the array that flamegraph/assets.h declares for NAME.
function(embed name)
  set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake)
  add_custom_command(OUTPUT ${name}.c DEPENDS ${ARGN} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} "-DINPUTS=${ARGN}" -DOUTPUT=${name}.c -P ${script})
  target_sources(unspool_output PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
endfunction()

set(assets ${CMAKE_CURRENT_SOURCE_DIR}/flamegraph/assets)
embed(page.html ${assets}/page/page.html)
foreach(kind IN ITEMS page picture)
  embed(${kind}.css ${assets}/${kind}/${kind}.css)
  # Only main.js runs anything while it is loaded, so the order of the others does not matter.
  file(GLOB_RECURSE scripts CONFIGURE_DEPENDS ${assets}/shared/*.js ${assets}/${kind}/*.js)
  list(REMOVE_ITEM scripts ${assets}/${kind}/main.js)
  embed(${kind}.js ${scripts} ${assets}/${kind}/main.js)
endforeach()
