if(NOT TARGET unspool_archive) # BOOTSTRAP
  add_subdirectory(../archive ${PROJECT_BINARY_DIR}/src/archive)
endif()
unspool_layer(profile USES archive process unwind symbol)
