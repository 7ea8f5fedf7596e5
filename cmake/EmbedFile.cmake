# cmake "-DINPUTS=a.js;b.js" -DOUTPUT=page.js.c -P EmbedFile.cmake
#
# Writes a C file that defines asset_page_js[]: the bytes of the INPUTS, and a zero.
get_filename_component(name ${OUTPUT} NAME_WLE)
string(MAKE_C_IDENTIFIER asset_${name} identifier)
foreach(input IN LISTS INPUTS)
  file(READ ${input} part HEX)
  string(APPEND digits ${part})
endforeach()
string(REGEX REPLACE "(..)" "0x\\1," bytes ${digits})
file(WRITE ${OUTPUT} "const unsigned char ${identifier}[] = {${bytes}0};\n")
