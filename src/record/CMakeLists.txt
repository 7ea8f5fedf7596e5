unspool_layer(record USES base elf perfdata usage)
target_compile_definitions(unspool_record PRIVATE UNSPOOL_VERSION="${PROJECT_VERSION}")

add_executable(unspool-record main.c)
target_link_libraries(unspool-record PRIVATE unspool_record)
