unspool_layer(profile USES resolve symbol)
