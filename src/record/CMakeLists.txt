unspool_layer(record USES base perfdata LIBRARIES zstd)
