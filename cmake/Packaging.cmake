# What `cmake --install` installs, and the Debian package that `cpack` makes of it.
if(TARGET unspool-record)
  install(TARGETS unspool-record)
endif()
set(CMAKE_INSTALL_DOCDIR ${CMAKE_INSTALL_DATAROOTDIR}/doc/unspool)
install(FILES LICENSE NOTICE DESTINATION ${CMAKE_INSTALL_DOCDIR})
if(UNSPOOL_RECORDER_ONLY)
  return()
endif()

install(TARGETS unspool)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
# Those that `make static` has built by then, where `record --ssh` looks for them: see src/remote/recorders.c.
install(DIRECTORY ${PROJECT_BINARY_DIR}/static/ DESTINATION lib/unspool OPTIONAL USE_SOURCE_PERMISSIONS)

# The program writes its own manual pages and completion, so a cross build needs an emulator for them.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  # describe(FILE DESTINATION HELP-ARGUMENT...)
  macro(describe file destination)
    set(path ${PROJECT_BINARY_DIR}/share/${file})
    add_custom_command(OUTPUT ${path} DEPENDS unspool COMMAND unspool help ${ARGN} > ${path})
    list(APPEND descriptions ${path})
    install(FILES ${path} DESTINATION ${destination})
  endmacro()

  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
  describe(unspool.1 ${CMAKE_INSTALL_MANDIR}/man1 --format man)
  foreach(command IN LISTS UNSPOOL_COMMANDS)
    describe(unspool-${command}.1 ${CMAKE_INSTALL_MANDIR}/man1 --format man ${command})
  endforeach()
  describe(unspool ${CMAKE_INSTALL_DATADIR}/bash-completion/completions --format bash)
  # Debian's zsh looks in one folder under /usr, and in another under /usr/local.
  describe(_unspool ${CMAKE_INSTALL_DATADIR}/zsh/site-functions --format zsh)
  install(FILES ${path} DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
  add_custom_target(descriptions ALL DEPENDS ${descriptions})
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The unspool project")
set(CPACK_PACKAGE_DESCRIPTION
  "unspool turns recordings of x86, ARM and RISC-V machines into call\n"
  "stacks, reports, flame graphs, and pprof and speedscope files. It includes\n"
  "a small recorder that writes standard perf.data files, and the library\n"
  "libunspool with its header.")
string(JOIN "" CPACK_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # which also has ldconfig run
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY >=)
# libdebuginfod is loaded only when it is needed, so dpkg-shlibdeps does not see it.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "binutils, libdebuginfod1, less, openssh-client")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "linux-perf | linux-tools-generic")
include(CPack)
