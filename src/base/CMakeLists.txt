qrush_layer(base
  SOURCES arena.cpp memory_archive.cpp resources.cpp sections.cpp simd_target.cpp text.cpp
          thread_pool.cpp
  USES os
  LINKS hwy::hwy)
