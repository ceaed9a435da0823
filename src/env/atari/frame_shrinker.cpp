#include "env/atari/frame_shrinker.h"

#include <algorithm>
#include <cstring>

namespace qrush::atari {
namespace {

/// How much of source pixel `source` lies under output pixel `output` when `sources` pixels become
/// `outputs`. The overlaps of one output pixel add up to `sources`.
constexpr int overlap(int source, int sources, int output, int outputs) {
  return std::max(0, std::min((source + 1) * outputs, (output + 1) * sources) -
                         std::max(source * outputs, output * sources));
}

// Along a row the weights repeat four times: 40 pixels become 21.
constexpr int kPeriods = 4;
constexpr int kPeriodIn = kScreenWidth / kPeriods;
constexpr int kPeriodOut = kFrameSide / kPeriods;

}  // namespace

FrameShrinker::FrameShrinker(const Greys& greys, int first_row, int rows)
    : greys_(greys), first_row_(first_row), rows_(rows) {
  // Index 0 is black in every palette.
  screens_.fill({std::vector<Row>(rows), std::vector<Row>(rows)});
}

void FrameShrinker::set_screen(int which, std::span<const uint8_t> screen) {
  for (int row = 0; row < rows_; ++row) {
    const uint8_t* indices = &screen[(first_row_ + row) * kScreenWidth];
    Row& known = screens_[which].indices[row];
    if (std::memcmp(indices, known.data(), kScreenWidth) == 0) continue;
    std::memcpy(known.data(), indices, kScreenWidth);
    Row& grey = screens_[which].grey[row];
#pragma GCC unroll 8
    for (int x = 0; x < kScreenWidth; ++x) grey[x] = greys_[indices[x]];
    for (int y = row * kFrameSide / rows_; y * rows_ < (row + 1) * kFrameSide; ++y) {
      outdated_[y] = true;
    }
  }
}

void FrameShrinker::write_frame(std::span<uint8_t> frame) {
  for (int y = 0; y < kFrameSide; ++y) {
    if (outdated_[y]) shrink_row(y);
  }
  outdated_.fill(false);
  std::copy(frame_.begin(), frame_.end(), frame.begin());
}

// Integer arithmetic throughout, so every machine gives the same frame.
void FrameShrinker::shrink_row(int frame_row) {
  std::array<uint16_t, kScreenWidth> columns{};
  for (int row = frame_row * rows_ / kFrameSide; row * kFrameSide < (frame_row + 1) * rows_;
       ++row) {
    const auto weight = static_cast<uint16_t>(overlap(row, rows_, frame_row, kFrameSide));
    const Row& first = screens_[0].grey[row];
    const Row& second = screens_[1].grey[row];
    for (int x = 0; x < kScreenWidth; ++x) columns[x] += weight * std::max(first[x], second[x]);
  }

  // Sums stay below 2^22 and the area below 2^14, so this reciprocal divides exactly.
  constexpr int kReciprocalBits = 40;
  const uint64_t area = static_cast<uint64_t>(rows_) * kPeriodIn;
  const uint64_t reciprocal = (uint64_t{1} << kReciprocalBits) / area + 1;
  for (int period = 0; period < kPeriods; ++period) {
    const uint16_t* in = &columns[period * kPeriodIn];
    uint8_t* out = &frame_[frame_row * kFrameSide + period * kPeriodOut];
#pragma GCC unroll 21  // The weights become constants.
    for (int x = 0; x < kPeriodOut; ++x) {
      const int first = x * kPeriodIn / kPeriodOut;
      uint64_t sum = area / 2;
      for (int source = first; source < first + 3; ++source) {
        const int weight = overlap(source, kPeriodIn, x, kPeriodOut);
        if (weight > 0) sum += weight * in[source];
      }
      out[x] = static_cast<uint8_t>(sum * reciprocal >> kReciprocalBits);
    }
  }
}

}  // namespace qrush::atari
