unspool_layer(jit USES base)
