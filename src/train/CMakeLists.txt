qrush_layer(train
  SOURCES driver.cpp run_directory.cpp run_log.cpp train.cpp training.cpp
  USES agent policy)
