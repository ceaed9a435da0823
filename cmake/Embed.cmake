# qrush_embed(target name file) gives the target `std::string_view qrush::name()`: the file's bytes.

function(qrush_embed target name file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  # A compiler cache may not know #embed, but does notice the hash.
  file(SHA256 ${file} hash)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <string_view>

namespace qrush {
std::string_view @name@() {
  static constexpr unsigned char kBytes_@hash@[] = {
#embed "@file@"
  };
  return {reinterpret_cast<const char*>(kBytes_@hash@), sizeof kBytes_@hash@};
}
}
]])
  target_sources(${target} PRIVATE ${source})
  # #embed is an extension until C++26.
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS -w)
endfunction()
