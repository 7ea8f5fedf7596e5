unspool_layer(kernel USES elf)
