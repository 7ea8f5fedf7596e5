unspool_layer(binary USES base LIBRARIES elf zstd z deflate lzma bz2 ${CMAKE_DL_LIBS})
