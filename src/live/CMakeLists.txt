unspool_layer(live USES output)
