unspool_layer(elf USES base)
