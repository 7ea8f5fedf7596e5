unspool_layer(record USES process usage)
target_compile_definitions(unspool_record PRIVATE UNSPOOL_VERSION="${PROJECT_VERSION}")

add_executable(unspool-record main.c)
target_link_libraries(unspool-record PRIVATE unspool_record)
