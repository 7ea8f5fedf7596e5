unspool_layer(cli USES output record)
