unspool_layer(resolve USES archive process)
