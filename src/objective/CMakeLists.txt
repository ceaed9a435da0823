qrush_layer(objective SOURCES objective.cpp USES nn)
