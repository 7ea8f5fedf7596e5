unspool_layer(process USES perfdata binary)
