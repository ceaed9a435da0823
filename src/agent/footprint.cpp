#include "agent/footprint.h"

#include <algorithm>
#include <array>

#include "agent/setup.h"
#include "base/arithmetic.h"
#include "base/resources.h"
#include "base/text.h"

namespace qrush {
namespace {

// Two networks, the gradient and two moments; and as many copies while a run is saved.
constexpr int kCopiesOfWeights = 10;

// One observation's way through the network: its values, and the lists of what they share.
double pass_bytes(const Architecture& architecture) {
  constexpr int kBytesPerTap = 12;
  const auto values = [](const Shape& shape) {
    return static_cast<double>(shape.positions()) * round_up(shape.channels, 8) * sizeof(float);
  };
  double bytes = values(architecture.shape(kInputValue));
  for (const Operation& operation : architecture.operations) {
    if (operation.is<op::Relu>()) continue;  // Mostly done in place.
    const int taps = operation.reads_input() ? 1 : operation.window.height * operation.window.width;
    bytes += values(operation.output) +
             static_cast<double>(operation.output.positions()) * taps * kBytesPerTap;
  }
  return bytes;
}

struct Part {
  const char* what;
  double bytes;
};

}  // namespace

uint64_t require_working_memory(const Config& config, const EnvSpec& spec, int envs,
                                const Architecture& architecture) {
  const bool a3c = config.algorithm == Algorithm::kA3c;
  const double frame = static_cast<double>(spec.frame_bytes());
  const double pass = config.device == DeviceKind::kCpu ? pass_bytes(architecture) : 0;
  const int rows = config.network_form == NetworkForm::kState ? 1 : spec.action_count();
  const int target_passes = config.double_q || config.munchausen ? 2 : 1;
  const double batch = a3c ? config.n_step : config.batch_size;
  const double waiting_frames = a3c ? envs * config.n_step : kMaxStepsPerCall + 2 * envs;
  const std::array parts{
      Part{"the networks (hidden, convolutions)",
           static_cast<double>(architecture.parameter_count()) * sizeof(float) * kCopiesOfWeights *
               (config.noisy ? 2 : 1)},
      Part{"a batch (batch_size)",
           batch * (pass * (2 + target_passes * rows) + 2 * spec.history * frame)},
      Part{"the environments (num_envs)",
           envs * (pass * rows + (spec.history + 2) * frame) + waiting_frames * frame}};

  double needed = 0;
  for (const Part& part : parts) needed += part.bytes;
  const auto available = static_cast<double>(available_memory_bytes());
  if (needed <= available) return static_cast<uint64_t>(needed);
  const Part largest = std::ranges::max(parts, {}, &Part::bytes);
  throw UsageError(
      formatted("the run needs {:.1f} GB of memory besides its replay, {:.1f} GB of it for {}, and "
                "{:.1f} GB is available",
                needed / 1e9, largest.bytes / 1e9, largest.what, available / 1e9));
}

}  // namespace qrush
