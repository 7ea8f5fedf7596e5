unspool_layer(usage USES base)
