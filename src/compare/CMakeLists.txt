unspool_layer(compare USES profile LIBRARIES m)
