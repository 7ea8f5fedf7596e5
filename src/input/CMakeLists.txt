unspool_layer(input USES base LIBRARIES zstd z deflate lzma bz2)
