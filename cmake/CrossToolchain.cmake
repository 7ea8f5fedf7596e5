# Cross-compiles with a gcc for TRIPLE, against the headers and libraries in ROOT, a folder of unpacked Debian
# packages. With MUSL_TRIPLE the program is static and its C library is musl. scripts/cross-build sets all three.
set(CMAKE_SYSTEM_NAME Linux)
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR ${TRIPLE})
set(CMAKE_C_COMPILER ${TRIPLE}-gcc)
set(CMAKE_SYSROOT ${ROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TRIPLE MUSL_TRIPLE ROOT)

# Debian's cross compilers put their own C library ahead of any sysroot, so every folder is named here.
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=include
  OUTPUT_VARIABLE compiler_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
string(REPLACE i686 i386 multiarch ${TRIPLE})
set(compile -nostdinc -Wno-psabi)
set(link "")
if(TRIPLE MATCHES "^arm-")
  # Else gcc moves 64 bits in two instructions, and calls memset for each small structure.
  list(APPEND compile -mtune=cortex-a15)
endif()
if(MUSL_TRIPLE)
  list(APPEND compile -isystem ${ROOT}/usr/include/${MUSL_TRIPLE} -fno-pie -ffunction-sections -fdata-sections)
  # With -a the recorder unwinds itself, and Thumb code without a table is slow to analyse. Elsewhere its own
  # tables would take a tenth of it.
  if(TRIPLE MATCHES "^arm-")
    list(APPEND compile -funwind-tables)
  else()
    list(APPEND compile -fno-unwind-tables -fno-asynchronous-unwind-tables)
  endif()
  # Debian 12's linker for RISC-V crashes on the debug information of Debian 13's musl.
  list(APPEND link -static -no-pie -Wl,--gc-sections,--build-id,--strip-debug -B${ROOT}/usr/lib/${MUSL_TRIPLE})
endif()
list(APPEND compile
  -isystem ${compiler_headers} -isystem ${ROOT}/usr/include/${multiarch} -isystem ${ROOT}/usr/include)
list(APPEND link -B${ROOT}/usr/lib/${multiarch} -Wl,-rpath-link,${ROOT}/usr/lib/${multiarch})
list(JOIN compile " " CMAKE_C_FLAGS_INIT)
list(JOIN link " " CMAKE_EXE_LINKER_FLAGS_INIT)
