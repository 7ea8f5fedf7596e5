unspool_layer(remote USES record resolve)
