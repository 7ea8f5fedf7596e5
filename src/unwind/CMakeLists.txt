unspool_layer(unwind USES locate process)
