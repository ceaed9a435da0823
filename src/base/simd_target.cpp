#include "base/simd_target.h"

#include <hwy/targets.h>
#include <strings.h>

#include <cstdlib>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "qrush/error.h"

namespace qrush {
namespace {

int64_t supported_targets() noexcept { return hwy::SupportedTargets(); }

// Asked at start-up, before a test can have told Highway to pretend otherwise.
const int64_t kProcessorTargets = supported_targets();

// A target is one bit, and a better one is a lower bit.
void disable_targets_above(const char* wanted, int64_t compiled) {
  std::vector<std::string_view> names;
  for (int64_t left = kProcessorTargets & compiled; left != 0; left &= left - 1) {
    const int64_t target = left & -left;
    if (strcasecmp(wanted, hwy::TargetName(target)) == 0) return hwy::DisableTargets(target - 1);
    names.emplace_back(hwy::TargetName(target));
  }
  throw UsageError(
      formatted("QRUSH_SIMD is '{}', but this machine has only: {}", wanted, join(names, ", ")));
}

}  // namespace

void hold_simd_target(int64_t compiled) {
  [[maybe_unused]] static const bool held = [compiled] {
    const char* wanted = std::getenv("QRUSH_SIMD");
    if (wanted != nullptr && *wanted != '\0') disable_targets_above(wanted, compiled);
    return true;
  }();
}

}  // namespace qrush
