qrush_layer(draw SOURCES canvas.cpp USES base)
target_include_directories(qrush_draw SYSTEM PRIVATE ${STB_INCLUDE_DIR})
qrush_embed(qrush_draw font_file ${DEJAVU_SANS_FILE})
