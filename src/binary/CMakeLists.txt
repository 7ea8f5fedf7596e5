unspool_layer(binary USES base LIBRARIES elf zstd z lzma ${CMAKE_DL_LIBS})
