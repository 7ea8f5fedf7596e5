unspool_layer(ledger USES archive LIBRARIES dw elf zstd)
# It is linked in after the calls of the other layers have been redirected, which needs machine code.
set_target_properties(unspool_ledger PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
