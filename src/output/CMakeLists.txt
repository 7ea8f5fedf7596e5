unspool_layer(output USES profile LIBRARIES z traceevent)
