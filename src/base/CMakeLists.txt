qrush_layer(base SOURCES resources.cpp thread_pool.cpp LINKS hwy::hwy Threads::Threads)
