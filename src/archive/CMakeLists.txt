unspool_layer(archive USES locate LIBRARIES zstd)
