qrush_layer(draw SOURCES canvas.cpp USES base LINKS stb::truetype)
qrush_embed(qrush_draw font_file ${DEJAVU_SANS_FILE})
