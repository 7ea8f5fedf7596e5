unspool_layer(cli USES live screen remote)
set_source_files_properties(help.c manual.c PROPERTIES COMPILE_DEFINITIONS UNSPOOL_VERSION="${PROJECT_VERSION}")

# A file in commands/ is all that a new command needs.
file(GLOB files CONFIGURE_DEPENDS commands/*.c)
foreach(file IN LISTS files)
  get_filename_component(command ${file} NAME_WE)
  string(REPLACE _ - name ${command})
  list(APPEND command_names ${name})
  string(APPEND declarations "extern const struct command command_${command};\n")
  string(APPEND addresses "&command_${command}, ")
endforeach()
set(UNSPOOL_COMMANDS ${command_names} PARENT_SCOPE)
configure_file(all_commands.c.in all_commands.c @ONLY)
target_sources(unspool_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/all_commands.c)

add_executable(unspool main.c)
target_link_libraries(unspool PRIVATE unspool_cli)
