#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "device/frame_log.h"
#include "math/q_learning.h"

// The kernels of a DQN update that lie before and after its networks. They only index; the
// arithmetic is that of math/.

namespace qrush::cuda {

template <class T>
QRUSH_HOST_DEVICE std::span<T> row_of(T* rows, size_t row, size_t size) {
  return {rows + row * size, size};
}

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
  QRUSH_HOST_DEVICE ActionMask mask(int observation) const {
    return {frame(observation, history - 1) + frame_bytes, mask_bytes};
  }

  const uint8_t* bytes;
  int history;
  size_t stride_bytes;
  /// Without the mask that follows.
  size_t frame_bytes;
  size_t mask_bytes;
};

struct Sample {
  float reward;
  float discount;
  float share;
  int action;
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
    row_of(pairs, pair, state_size + actions)[column] = value;
  }

  FrameStacks states;
  const Sample* samples;
  int actions;
  float* pairs;
};

struct CombineDueling {
  QRUSH_HOST_DEVICE void operator()(int state, int /*column*/) const {
    combine_dueling(row_of(heads, state, (actions + 1) * atoms), actions,
                    row_of(predictions, state, actions * atoms));
  }

  const float* heads;
  int actions;
  int atoms;
  float* predictions;
};

/// For each state and action, the distribution and its mean.
struct ValueDistributions {
  QRUSH_HOST_DEVICE void operator()(int /*row*/, int pair) const {
    const std::span<float> distribution = row_of(probabilities, pair, support.atoms);
    softmax(row_of(logits, pair, support.atoms), distribution);
    q[pair] = expected_value(support, distribution);
  }

  const float* logits;
  Support support;
  float* probabilities;
  float* q;
};

/// Each sample's target, its loss, and the loss's gradient at the head.
struct FindLosses {
  QRUSH_HOST_DEVICE void operator()(int i, int /*column*/) const {
    const Sample sample = samples[i];
    const size_t atoms = support.atoms;
    const int best = greedy_action(row_of(choosing_q, i, actions), next_states.mask(i));
    const std::span<float> target = row_of(targets, i, atoms);
    learning_target(support, sample.reward, sample.discount,
                    row_of(next_values, i * actions + best, atoms), target);

    const int own = predicted_actions == 1 ? 0 : sample.action;
    const std::span<float> own_slopes = row_of(slopes, i, atoms);
    losses[i] = prediction_loss(loss, row_of(predictions, i * predicted_actions + own, atoms),
                                target, sample.share, own_slopes);

    const auto head = row_of(head_gradients, i, (predicted_actions + (dueling ? 1 : 0)) * atoms);
    for (float& gradient : head) gradient = 0;
    head_gradient(own_slopes, own, predicted_actions, dueling, head);
    if (mask_share > 0) {
      add_mask_gradient(row_of(predictions, i, actions), states.mask(i), mask_margin, mask_share,
                        dueling, head);
    }
  }

  const Sample* samples;
  FrameStacks states;
  FrameStacks next_states;
  int actions;
  /// One for a state-action network.
  int predicted_actions;
  bool dueling;
  Support support;
  Loss loss;
  float mask_margin;
  /// Each sample's share of the loss on masked actions; zero without one.
  float mask_share;
  const float* choosing_q;
  const float* next_values;
  const float* predictions;
  float* targets;
  float* slopes;
  float* head_gradients;
  PredictionLoss* losses;
};

}  // namespace qrush::cuda
