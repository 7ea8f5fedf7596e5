unspool_layer(perfdata USES base LIBRARIES zstd z)
