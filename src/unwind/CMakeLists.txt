unspool_layer(unwind USES binary process)
