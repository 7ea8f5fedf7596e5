if(UNSPOOL_RECORDER_ONLY)
  # It only writes, and so needs none of the libraries that decompress.
  unspool_layer(perfdata USES base LIBRARIES zstd)
  set_source_files_properties(container.c middle.c reader.c shard.c PROPERTIES HEADER_FILE_ONLY ON)
else()
  unspool_layer(perfdata USES base input LIBRARIES zstd)
endif()
