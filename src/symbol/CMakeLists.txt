unspool_layer(symbol USES isa locate LIBRARIES dw elf iberty)
