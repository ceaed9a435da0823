#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "device/cuda/layer.h"
#include "device/frame_log.h"
#include "nn/architecture.h"
#include "objective/sample_loss.h"

// The kernels that lie between the replay and a network's first operation.

namespace qrush::cuda {

/// Rebuilds one piece of one frame from the device's copy of the replay's log.
struct RebuildFrames {
  struct alignas(8) Piece {
    uint8_t bytes[kFramePieceBytes];
  };

  QRUSH_HOST_DEVICE void operator()(int frame, int piece) const {
    frames[static_cast<size_t>(frame) * pieces + piece] =
        ids[frame] == kNoFrame ? Piece{} : *find(ids[frame], piece);
  }

  QRUSH_HOST_DEVICE const Piece* find(FrameId id, int piece) const {
    const FrameId key = header(id)->key;
    const auto* changed = reinterpret_cast<const uint64_t*>(header(id) + 1);
    const uint64_t bit = uint64_t{1} << (piece % 64);
    if (key == id || (changed[piece / 64] & bit) == 0) {
      return reinterpret_cast<const Piece*>(header(key) + 1) + piece;
    }
    int earlier = count_bits(changed[piece / 64] & (bit - 1));
    for (int word = 0; word < piece / 64; ++word) earlier += count_bits(changed[word]);
    return reinterpret_cast<const Piece*>(changed + (pieces + 63) / 64) + earlier;
  }

  QRUSH_HOST_DEVICE const FrameHeader* header(FrameId id) const {
    return reinterpret_cast<const FrameHeader*>(ring + id % ring_bytes);
  }

  QRUSH_HOST_DEVICE static int count_bits(uint64_t bits) {
#ifdef __CUDA_ARCH__
    return __popcll(bits);
#else
    return __builtin_popcountll(bits);
#endif
  }

  const uint8_t* ring;
  size_t ring_bytes;
  const FrameId* ids;
  int pieces;
  Piece* frames;
};

/// A batch of rebuilt observations.
struct FrameStacks {
  QRUSH_HOST_DEVICE const uint8_t* frame(int observation, int index) const {
    return bytes + (static_cast<size_t>(observation) * history + index) * stride_bytes;
  }
  Rows<const uint8_t> masks(size_t mask_bytes) const {
    return {frame(0, history - 1) + frame_bytes, mask_bytes, history * stride_bytes};
  }

  const uint8_t* bytes;
  int history;
  size_t stride_bytes;
  /// Without the mask that follows.
  size_t frame_bytes;
};

/// The inputs of a state-action network: each state with its sample's action or, without `samples`,
/// with every action in turn.
struct PairWithActions {
  QRUSH_HOST_DEVICE void operator()(int pair, int column) const {
    const int channels = static_cast<int>(states.frame_bytes / sizeof(float));
    const int state_size = states.history * channels;
    const int state = samples == nullptr ? pair / actions : pair;
    const int action = samples == nullptr ? pair % actions : samples[pair].action;
    float value = column - state_size == action ? 1 : 0;
    if (column < state_size) {
      const uint8_t* frame = states.frame(state, column / channels);
      value = reinterpret_cast<const float*>(frame)[column % channels];
    }
    pairs(pair, column) = value;
  }

  FrameStacks states;
  const LossSample* samples;
  int actions;
  Matrix<float> pairs;
};

/// An InputScaling in the device's memory.
struct ScalingArrays {
  const float* centres = nullptr;
  const float* gains = nullptr;
  const float* pixel_gain = nullptr;
};

/// Lays frames out as a network's first value.
struct LoadFrames {
  QRUSH_HOST_DEVICE void operator()(int row, int channel) const {
    const int positions = input.frame.height * input.frame.width;
    const size_t frame = row / positions * input.frames + channel / input.frame.channels;
    const uint8_t* bytes = frames + frame * frame_stride_bytes;
    const int i = channel % input.frame.channels * positions + row % positions;
    values(row, channel) =
        input.pixels ? static_cast<float>(bytes[i]) * *scaling.pixel_gain
                     : (reinterpret_cast<const float*>(bytes)[i] - scaling.centres[channel]) *
                           scaling.gains[channel];
  }

  Input input;
  ScalingArrays scaling;
  const uint8_t* frames;
  size_t frame_stride_bytes;
  Matrix<float> values;
};

}  // namespace qrush::cuda
