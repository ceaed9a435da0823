#include "base/text.h"

namespace qrush {

std::string formatted_from(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

}  // namespace qrush
