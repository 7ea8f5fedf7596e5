if(UNSPOOL_RECORDER_ONLY)
  # The recorder supplies the files itself, and so needs neither the search nor the libraries that decompress.
  unspool_layer(locate USES unwind jit kernel)
  file(GLOB of_hosts search/*.c elf_file.c kallsyms_file.c manifest.c)
  set_source_files_properties(${of_hosts} PROPERTIES HEADER_FILE_ONLY ON)
else()
  unspool_layer(locate USES unwind input jit kernel LIBRARIES z ${CMAKE_DL_LIBS})
endif()
