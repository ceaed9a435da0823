qrush_layer(play SOURCES dashboard.cpp play.cpp screen.cpp USES policy draw)
