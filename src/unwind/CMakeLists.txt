unspool_layer(unwind USES isa locate process)
