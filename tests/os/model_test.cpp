#include <gmock/gmock.h>

#include "qrush/policy.h"

namespace qrush::testing {
namespace {

template <class Value>
void expect_q(const char* run, const std::vector<Value>& observation,
              const std::vector<float>& expected) {
  Policy policy(std::filesystem::path(QRUSH_FIXTURES) / "v1" / run / "model.safetensors");
  EXPECT_THAT(policy.q_values(observation),
              ::testing::Pointwise(::testing::FloatNear(1e-5F), expected))
      << run;
}

// The models were trained, and these values computed, on Linux with AVX-512.
TEST(Model, GivesTheSameValuesOnEverySystem) {
  std::vector<uint8_t> stripes(size_t{4} * 84 * 84);
  for (size_t i = 0; i < stripes.size(); ++i) stripes[i] = static_cast<uint8_t>(i / 7 * 37);
  expect_q("runs/atari-fast", stripes, {0.4878531F, 0.6870804F, 0.367115F, 5.103474F});
  expect_q("runs/atari-rainbow", stripes,
           {-1.041968F, -0.7543297F, -0.5174065F, 0.0125618F, 0.06259346F, -0.213685F});
  expect_q("lunarlander", std::vector<float>{0.1F, 1.2F, -0.3F, -0.4F, 0.05F, 0.2F, 0, 1},
           {-0.2131989F, -0.1645392F, -0.1237032F, -0.6340697F});
}

}  // namespace
}  // namespace qrush::testing
