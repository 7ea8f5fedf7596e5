set(library_version 1.0.0) # of the interface: the first number is in the soname

unspool_layer(library USES store ledger)
target_include_directories(unspool_library PUBLIC ${PROJECT_SOURCE_DIR}/include)

# Sorts all that `target` links into `layers` and `system_libraries`.
function(collect target)
  get_target_property(used ${target} LINK_LIBRARIES)
  foreach(item IN LISTS used)
    if(item MATCHES "^unspool_" AND NOT item IN_LIST layers)
      list(APPEND layers ${item})
      collect(${item})
    elseif(item AND NOT TARGET ${item})
      list(APPEND system_libraries ${item})
    endif()
  endforeach()
  set(layers ${layers} PARENT_SCOPE)
  set(system_libraries ${system_libraries} PARENT_SCOPE)
endfunction()

set(layers "")
collect(unspool_library)
list(REMOVE_ITEM layers unspool_ledger)
list(REMOVE_ITEM system_libraries iberty) # it is static, so its names must be hidden with ours
list(REMOVE_DUPLICATES system_libraries)
list(APPEND system_libraries pthread)
list(TRANSFORM layers REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)

separate_arguments(flags NATIVE_COMMAND "${CMAKE_C_FLAGS} ${CMAKE_EXE_LINKER_FLAGS}")
list(FILTER flags INCLUDE REGEX "^(-[BLm]|-flto|-fuse-ld|--target)")
if(CMAKE_SYSROOT)
  list(APPEND flags --sysroot=${CMAKE_SYSROOT})
endif()
if(CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  list(APPEND flags ${CMAKE_C_COMPILE_OPTIONS_IPO} ${CMAKE_C_LINK_OPTIONS_IPO})
endif()
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND flags MATCHES "-flto")
  list(APPEND flags -flinker-output=nolto-rel)
endif()

# Both libraries are this one object. It is joined from the layers; their calls that acquire something are
# redirected to the ledger, which is added afterwards; and all names but the interface's are made local.
set(calls ${PROJECT_SOURCE_DIR}/src/ledger/calls.txt)
set(object ${CMAKE_CURRENT_BINARY_DIR}/unspool.o)
add_custom_command(OUTPUT ${object} DEPENDS unspool_library unspool_ledger ${layers} ${calls} VERBATIM
  COMMAND ${CMAKE_C_COMPILER} ${flags} -fPIC -r -nostdlib -Wl,--build-id=none -o layers.o
    -Wl,--whole-archive $<TARGET_FILE:unspool_library> -Wl,--no-whole-archive
    -Wl,--start-group ${archives} -liberty -Wl,--end-group
  COMMAND ${CMAKE_OBJCOPY} --redefine-syms=${calls} layers.o
  COMMAND ${CMAKE_C_COMPILER} ${flags} -fPIC -r -nostdlib -Wl,--build-id=none,--force-group-allocation
    -o joined.o layers.o -Wl,--whole-archive $<TARGET_FILE:unspool_ledger> -Wl,--no-whole-archive
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=unspool_* joined.o ${object})
add_custom_target(library_object DEPENDS ${object})

add_library(libunspool SHARED ${object})
add_library(libunspool_static STATIC ${object})
foreach(target IN ITEMS libunspool libunspool_static)
  add_dependencies(${target} library_object)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME unspool LINKER_LANGUAGE C
    INTERPROCEDURAL_OPTIMIZATION OFF
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(${target} PRIVATE ${system_libraries})
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
string(REGEX MATCH "^[0-9]+" major ${library_version})
set_target_properties(libunspool PROPERTIES EXPORT_NAME unspool VERSION ${library_version} SOVERSION ${major}
  LINK_DEPENDS ${exports})
set_target_properties(libunspool_static PROPERTIES EXPORT_NAME static)
target_link_options(libunspool PRIVATE LINKER:--version-script=${exports})

# Neither package file holds an absolute path, so an installed tree can be moved.
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM system_libraries PREPEND -l OUTPUT_VARIABLE private_flags)
list(JOIN private_flags " " private_flags)
configure_file(unspool.pc.in unspool.pc @ONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(unspool-config-version.cmake VERSION ${library_version}
  COMPATIBILITY SameMajorVersion)

install(TARGETS libunspool libunspool_static EXPORT unspool)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/unspool TYPE INCLUDE)
install(EXPORT unspool NAMESPACE unspool:: FILE unspool-config.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/unspool)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/unspool-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/unspool)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/unspool.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES libunspool.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples/library/ DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/unspool/examples)

# So that `man unspool_unwind` finds the page.
file(STRINGS ${exports} functions REGEX "unspool_")
foreach(function IN LISTS functions)
  string(REGEX MATCH "[a-z_]+" function "${function}")
  file(CONFIGURE OUTPUT man/${function}.3 CONTENT ".so man3/libunspool.3\n")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/man/${function}.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
endforeach()
