qrush_layer(dataset SOURCES reading.cpp record.cpp rows.cpp writing.cpp USES policy replay)
