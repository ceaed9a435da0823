// At batch 32 a launch or a wait costs more than the arithmetic between them. So the host sends
// only the new frames and the names of those it drew, and the whole update is one recorded graph.

#include "device/cuda/update_queue.h"

#include <array>
#include <map>

#include "base/arithmetic.h"
#include "device/cuda/frame_mirror.h"
#include "device/cuda/q_sweep.h"

namespace qrush::cuda {
namespace {

constexpr size_t kMaxPendingUpdates = 256;

class GpuUpdateQueue final : public UpdateQueue {
 public:
  GpuUpdateQueue(UpdateRule rule, GpuNetwork& online, const GpuNetwork& target,
                 GpuOptimizer& optimizer)
      : rule_(std::move(rule)), online_(online), target_(target), optimizer_(optimizer) {
    if (rule_.double_q) choosing_.emplace(gpu_, online.layout(), rule_, false);
  }

  void push(const Batch& batch, double learning_rate,
            const std::function<void()>& meanwhile) override {
    if (mirror_.catch_up(batch.log)) graphs_.clear();
    send(batch);
    optimizer_.prepare_step(learning_rate);
    Gpu::Graph& graph = graphs_[batch.size()];
    if (!graph) graph = gpu_.record(Lane::kMain, [&] { update(batch.size()); });
    const auto start = [&] {
      graph();
      gpu_.copy(Lane::kMain, losses_.data(), batch.size() * sizeof(PredictionLoss),
                host_losses(pushed_));
      batch_sizes_[pushed_++ % kMaxPendingUpdates] = batch.size();
    };
    meanwhile ? online_.pass_beside(start, meanwhile) : start();
  }

  bool full() const override { return pushed_ - reported_ == kMaxPendingUpdates; }

  // The acting lane has followed the main one up to the update that runs beside it.
  void finish(const Report& report) override {
    const size_t end = pushed_ - (online_.pass_lane() == Lane::kActing ? 1 : 0);
    if (reported_ < end) gpu_.wait(online_.pass_lane());
    for (; reported_ < end; ++reported_) {
      const std::span losses(host_losses(reported_), batch_sizes_[reported_ % kMaxPendingUpdates]);
      float mean = 0;
      errors_.clear();
      for (const PredictionLoss& loss : losses) {
        mean += loss.weighted;
        errors_.push_back(loss.error);
      }
      report(mean, errors_);
    }
  }

  void forget_frames() override { mirror_.forget(); }

 private:
  PredictionLoss* host_losses(size_t update) const {
    return host_losses_.data() + update % kMaxPendingUpdates * max_batch_;
  }

  void send(const Batch& batch) {
    host_samples_.clear();
    for (int i = 0; const Batch::Sample& sample : batch.samples) {
      host_samples_.push_back({sample.reward, sample.discount, batch.share(i), batch.actions[i]});
      ++i;
    }
    online_.context().upload(std::span(host_samples_), samples_.data());
    online_.context().upload(std::span(batch.frame_ids), frame_ids_.data());
  }

  void update(int batch) const {
    const int frames = batch * rule_.spec.history;
    gpu_.launch(Lane::kMain,
                RebuildFrames{mirror_.ring().data(), mirror_.ring().size(), frame_ids_.data(),
                              frame_pieces_, frames_.data()},
                2 * frames, frame_pieces_);
    const FrameStacks states = stacks_from(0);
    const FrameStacks next_states = stacks_from(frames);

    gpu_.follow(Lane::kSide, Lane::kMain);
    const auto next = valuing_.evaluate(Lane::kSide, target_.parameters(), next_states, batch);
    const float* predictions =
        learning_.predict(Lane::kMain, online_.parameters(), states, samples_.data(), batch);
    const auto chooser =
        choosing_ ? choosing_->evaluate(Lane::kMain, online_.parameters(), next_states, batch)
                  : next;
    gpu_.follow(Lane::kMain, Lane::kSide);

    const FindLosses losses{.samples = samples_.data(),
                            .states = states,
                            .next_states = next_states,
                            .actions = rule_.spec.action_count(),
                            .predicted_actions = learning_.predicted_actions(),
                            .dueling = rule_.dueling,
                            .support = rule_.support,
                            .loss = rule_.loss,
                            .mask_margin = rule_.mask_margin.value_or(0),
                            .mask_share = rule_.mask_margin ? 1 / static_cast<float>(batch) : 0,
                            .choosing_q = chooser.q,
                            .next_values = next.values,
                            .predictions = predictions,
                            .targets = targets_.data(),
                            .slopes = slopes_.data(),
                            .head_gradients = learning_.sweep().output_gradients(),
                            .losses = losses_.data()};
    gpu_.launch(Lane::kMain, losses, batch, 1);
    learning_.sweep().backward(online_.parameters(), batch, optimizer_.gradients());
    optimizer_.step();
  }

  FrameStacks stacks_from(size_t frame) const {
    return {reinterpret_cast<const uint8_t*>(frames_.data() + frame * frame_pieces_),
            rule_.spec.history, frame_pieces_ * kFramePieceBytes, rule_.spec.frame_bytes(),
            mask_bytes_};
  }

  const UpdateRule rule_;
  GpuNetwork& online_;
  const GpuNetwork& target_;
  GpuOptimizer& optimizer_;
  Gpu& gpu_ = online_.gpu();
  const size_t max_batch_ = rule_.batch_size;
  const size_t mask_bytes_ = rule_.spec.masks_actions ? rule_.spec.action_count() : 0;
  const int frame_pieces_ =
      static_cast<int>(divide_up(rule_.spec.frame_bytes() + mask_bytes_, kFramePieceBytes));

  FrameMirror mirror_{online_.context()};
  Array<Sample> samples_{gpu_, max_batch_};
  Array<FrameId> frame_ids_{gpu_, 2 * max_batch_* rule_.spec.history};
  Array<RebuildFrames::Piece> frames_{gpu_, frame_ids_.size() * frame_pieces_};
  QSweep valuing_{gpu_, online_.layout(), rule_, false};
  QSweep learning_{gpu_, online_.layout(), rule_, true};
  std::optional<QSweep> choosing_;
  Array<float> targets_{gpu_, max_batch_* rule_.support.atoms};
  Array<float> slopes_{gpu_, targets_.size()};
  Array<PredictionLoss> losses_{gpu_, max_batch_};
  Array<PredictionLoss, Memory::kPinned> host_losses_{gpu_, kMaxPendingUpdates* max_batch_};
  /// By the size of the batch; the last of a fit may be smaller.
  std::map<int, Gpu::Graph> graphs_;

  size_t pushed_ = 0;
  size_t reported_ = 0;
  std::array<size_t, kMaxPendingUpdates> batch_sizes_{};
  std::vector<Sample> host_samples_;
  std::vector<float> errors_;
};

}  // namespace

std::unique_ptr<UpdateQueue> make_update_queue(const UpdateRule& rule, GpuNetwork& online,
                                               const GpuNetwork& target, GpuOptimizer& optimizer) {
  return std::make_unique<GpuUpdateQueue>(rule, online, target, optimizer);
}

}  // namespace qrush::cuda
