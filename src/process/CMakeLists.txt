unspool_layer(process USES perfdata locate)
