unspool_layer(unwind USES elf isa)

# The static recorder is built for size, but for the code that runs for each frame.
file(GLOB walk walk/*.c)
set_source_files_properties(${walk} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:MinSizeRel>:-O2>)
