add_executable(library_bench main.c with_libdw.c with_libunwind.c with_unspool.c)
target_link_libraries(library_bench PRIVATE unspool_perfdata unspool_elf libunspool dw unwind-generic unwind)
