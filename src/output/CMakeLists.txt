unspool_layer(output USES compare annotate LIBRARIES z traceevent)

set(embed ${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake)
file(GLOB assets CONFIGURE_DEPENDS flamegraph/assets/*.html flamegraph/assets/*.css flamegraph/assets/*.js)
foreach(asset IN LISTS assets)
  get_filename_component(name ${asset} NAME)
  add_custom_command(OUTPUT ${name}.c DEPENDS ${asset} ${embed} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DINPUT=${asset} -DOUTPUT=${name}.c -P ${embed})
  target_sources(unspool_output PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
endforeach()
