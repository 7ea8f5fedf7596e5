unspool_layer(profile USES process unwind symbol)
