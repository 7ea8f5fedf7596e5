unspool_layer(locate USES elf input jit kernel LIBRARIES z ${CMAKE_DL_LIBS})
