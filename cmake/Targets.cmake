# What every target of the project shares.

if(MINGW)
  # GCC cannot align Windows's stack for AVX, and a target compiled as one file has many sections.
  add_compile_options(-Wa,-muse-unaligned-vector-move -Wa,-mbig-obj)
endif()

function(qrush_configure_target target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wpedantic)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include
                                               ${PROJECT_SOURCE_DIR}/src)
  if(MINGW)
    target_link_options(${target} PRIVATE -static)  # Windows has none of GCC's libraries.
  endif()
endfunction()

# qrush_layer(name SOURCES file... [USES layer...] [LINKS third-party-target...])
# One folder of src/ as the target qrush_<name>. Third-party libraries stay private to it.
function(qrush_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;LINKS")
  list(TRANSFORM arg_USES PREPEND qrush_)
  add_library(qrush_${name} STATIC ${arg_SOURCES})
  qrush_configure_target(qrush_${name})
  target_link_libraries(qrush_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LINKS})
endfunction()
