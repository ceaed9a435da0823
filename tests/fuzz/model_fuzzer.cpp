#include "input_file.h"
#include "qrush/policy.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace qrush;
  try {
    Policy policy(testing::input_file(data, size));
    const size_t elements = policy.spec().history * policy.spec().frame_elements();
    if (policy.spec().kind == EnvSpec::Kind::kImage) {
      policy.act(std::vector<uint8_t>(elements, 1));
    } else {
      policy.act(std::vector<float>(elements, 1));
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // Refusing is right. Any other exception is a finding.
  }
  return 0;
}
