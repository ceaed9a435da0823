if(WIN32)
  set(sources windows/files.cpp windows/process.cpp windows/signals.cpp windows/subprocess.cpp)
else()
  string(TOLOWER ${CMAKE_SYSTEM_NAME} system)
  set(sources posix/${system}.cpp posix/files.cpp posix/process.cpp posix/stop_signals.cpp
              posix/subprocess.cpp posix/termination.cpp)
endif()
qrush_layer(os SOURCES ${sources} LINKS Threads::Threads ${CMAKE_DL_LIBS})
