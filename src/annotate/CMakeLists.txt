unspool_layer(annotate USES profile)
