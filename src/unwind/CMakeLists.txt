unspool_layer(unwind USES elf isa)
