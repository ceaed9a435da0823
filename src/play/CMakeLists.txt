qrush_layer(play SOURCES dashboard.cpp play.cpp screen.cpp subprocess.cpp USES policy draw)
