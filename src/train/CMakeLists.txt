qrush_layer(train
  SOURCES checkpoint.cpp checkpoint_format1.cpp driver.cpp run_directory.cpp run_log.cpp
          train.cpp training.cpp warm_start.cpp
  USES agent dataset policy)
