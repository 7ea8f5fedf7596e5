unspool_layer(profile USES store)
