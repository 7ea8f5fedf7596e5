unspool_layer(elf USES base input LIBRARIES elf)
