#include "base/simd_target.h"

#include <string_view>

#include "base/suggest.h"
#include "base/text.h"
#include "os/process.h"
#include "qrush/error.h"

namespace qrush {
namespace {

int64_t wanted_simd_target() {
  const std::string wanted = os::environment_variable("QRUSH_SIMD");
  std::vector<std::string_view> names;
  for (const int64_t target : simd_targets()) {
    if (wanted.empty() || lower_case(wanted) == lower_case(hwy::TargetName(target))) return target;
    names.emplace_back(hwy::TargetName(target));
  }
  throw UsageError(
      formatted("QRUSH_SIMD is '{}', but this machine has only: {}", wanted, join(names, ", ")));
}

}  // namespace

std::vector<int64_t> simd_targets() {
  std::vector<int64_t> targets;
#if HWY_ARCH_X86
  const auto add = [&](int64_t target, bool supported) {
    if (supported && (HWY_TARGETS & target) != 0 && target != HWY_STATIC_TARGET) {
      targets.push_back(target);
    }
  };
  // Highway's targets are the levels of x86-64, with these two besides.
  const bool extras = __builtin_cpu_supports("aes") && __builtin_cpu_supports("pclmul");
  add(HWY_AVX3, extras && __builtin_cpu_supports("x86-64-v4"));
  add(HWY_AVX2, extras && __builtin_cpu_supports("x86-64-v3"));
  add(HWY_SSE4, extras && __builtin_cpu_supports("x86-64-v2"));
#endif
  targets.push_back(HWY_STATIC_TARGET);
  return targets;
}

int64_t& simd_target() {
  static int64_t target = wanted_simd_target();
  return target;
}

}  // namespace qrush
