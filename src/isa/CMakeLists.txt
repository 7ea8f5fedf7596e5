unspool_layer(isa USES base)
