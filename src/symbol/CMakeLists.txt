unspool_layer(symbol USES locate LIBRARIES dw elf iberty)
