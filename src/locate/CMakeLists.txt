unspool_layer(locate USES unwind input jit kernel LIBRARIES z ${CMAKE_DL_LIBS})
