unspool_layer(symbol USES binary LIBRARIES dw elf iberty)
