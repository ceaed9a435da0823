qrush_layer(nn SOURCES architecture.cpp weights.cpp USES base)
