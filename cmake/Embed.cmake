# qrush_embed(target name file) gives the target `std::string_view qrush::name()`: the file's bytes.

function(qrush_embed target name file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <string_view>

asm(R"(.pushsection .rodata
qrush_@name@_begin: .incbin "@file@"
qrush_@name@_end: .popsection)");
extern "C" __attribute__((visibility("hidden"))) const char qrush_@name@_begin[], qrush_@name@_end[];

namespace qrush {
std::string_view @name@() { return {qrush_@name@_begin, qrush_@name@_end}; }
}
]])
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file})
endfunction()
