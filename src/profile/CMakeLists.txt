unspool_layer(profile USES archive process unwind symbol)
