unspool_layer(store USES resolve symbol)
