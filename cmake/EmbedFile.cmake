# cmake -DINPUT=page.css -DOUTPUT=page.css.c -P EmbedFile.cmake
#
# Writes a C file that defines asset_page_css[]: the bytes of INPUT, and a zero.
get_filename_component(name ${INPUT} NAME)
string(MAKE_C_IDENTIFIER asset_${name} identifier)
file(READ ${INPUT} digits HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${digits})
file(WRITE ${OUTPUT} "const unsigned char ${identifier}[] = {${bytes}0};\n")
