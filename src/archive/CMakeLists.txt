unspool_layer(archive USES input locate LIBRARIES zstd)
