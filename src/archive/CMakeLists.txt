unspool_layer(archive USES binary LIBRARIES zstd)
