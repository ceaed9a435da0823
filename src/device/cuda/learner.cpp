// At batch 32 a launch or a wait costs more than the arithmetic between them. So the host sends
// only the new frames and the names of those it drew, and the whole update is one recorded graph.

#include <array>
#include <map>

#include "base/arithmetic.h"
#include "device/cuda/frame_mirror.h"
#include "device/cuda/optimizer.h"
#include "device/cuda/q_sweep.h"

namespace qrush::cuda {
namespace {

constexpr size_t kMaxUnreportedUpdates = 256;

class GpuLearner final : public Learner {
 public:
  GpuLearner(UpdateRule rule, GpuNetwork& online, const OptimizerSettings& settings,
             const GpuNetwork* target, Report report)
      : rule_(std::move(rule)),
        report_(std::move(report)),
        online_(online),
        target_(target),
        optimizer_(online, settings) {
    batch_.names_frames = true;
    for (const Reading reading : readings_of(rule_.loss.bootstrap)) {
      readers_.try_emplace(reading, gpu_, online.layout(), rule_, false);
    }
  }

  Batch& batch() override { return batch_; }

  // They are found in the graph that `begin_update` launches.
  void find_targets() override {
    if (begun_ - reported_ == kMaxUnreportedUpdates) report_updates();
    if (mirror_.catch_up(batch_.log)) graphs_.clear();
    list_loss_samples(batch_, host_samples_);
    online_.context().upload(std::span(host_samples_), samples_.data());
    online_.context().upload(std::span(batch_.frame_ids), frame_ids_.data());
  }

  void begin_update(double learning_rate) override {
    optimizer_.prepare_step(learning_rate);
    Gpu::Graph& graph = graphs_[batch_.size()];
    if (!graph) graph = gpu_.record(Lane::kMain, [&] { queue_update(); });
    online_.freeze_for_passes();
    graph();
    gpu_.copy(Lane::kMain, losses_.data(), batch_.size() * sizeof(PredictionLoss),
              host_losses(begun_));
    batch_sizes_[begun_++ % kMaxUnreportedUpdates] = batch_.size();
  }

  void finish_update() override {
    online_.thaw();
    if (rule_.draws_by_errors) report_updates();
  }

  // The acting lane has followed the main one up to the update that runs beside it.
  void report_updates() override {
    const size_t finished = begun_ - (online_.pass_lane() == Lane::kActing ? 1 : 0);
    if (reported_ < finished) gpu_.wait(online_.pass_lane());
    for (; reported_ < finished; ++reported_) {
      report_losses({host_losses(reported_), batch_sizes_[reported_ % kMaxUnreportedUpdates]},
                    errors_, report_);
    }
  }

  Weights gradients() override { return online_.read_plane(optimizer_.gradients(), 0); }

  void persist(Sections& sections) override {
    optimizer_.persist(sections);
    if (sections.loading()) mirror_.forget();  // The same ids will name other frames.
  }

  // The stages of find_losses.

  template <class Side, class Main>
  void together(const Side& side, const Main& main) {
    gpu_.follow(Lane::kSide, Lane::kMain);
    side();
    main();
    gpu_.follow(Lane::kMain, Lane::kSide);
  }

  BatchValues values(Reading reading) const {
    const GpuNetwork& network = reading == Reading::kOnlineOfNext ? online_ : *target_;
    return readers_.at(reading).values(Lane::kSide, network.parameters(),
                                       reading == Reading::kTargetOfOwn ? states() : next_states(),
                                       batch_.size());
  }

  Rows<const float> predict() const {
    return learning_.predict(Lane::kMain, online_.parameters(), states(), samples_.data(),
                             batch_.size());
  }

  void for_each_sample(const Kernel& kernel) const {
    gpu_.launch(Lane::kMain, kernel, batch_.size(), 1);
  }

 private:
  void queue_update() {
    gpu_.launch(Lane::kMain,
                RebuildFrames{mirror_.ring().data(), mirror_.ring().size(), frame_ids_.data(),
                              frame_pieces_, frames_.data()},
                2 * batch_.size() * rule_.spec.history, frame_pieces_);
    const size_t outputs = online_.layout().architecture.output_count();
    find_losses(rule_,
                {.batch = batch_.size(),
                 .samples = samples_.data(),
                 .masks = states().masks(mask_bytes_),
                 .next_masks = next_states().masks(mask_bytes_),
                 .spare = {spare_.data(), spare_.size() / max_batch_},
                 .slopes = {learning_.sweep().output_gradients(), outputs},
                 .losses = losses_.data()},
                *this);
    learning_.sweep().backward(online_.parameters(), batch_.size(), optimizer_.gradients());
    optimizer_.step();
  }

  FrameStacks states() const { return stacks_from(0); }
  FrameStacks next_states() const {
    return stacks_from(size_t(batch_.size()) * rule_.spec.history);
  }
  FrameStacks stacks_from(size_t frame) const {
    return {reinterpret_cast<const uint8_t*>(frames_.data() + frame * frame_pieces_),
            rule_.spec.history, frame_pieces_ * kFramePieceBytes, rule_.spec.frame_bytes()};
  }

  PredictionLoss* host_losses(size_t update) const {
    return host_losses_.data() + update % kMaxUnreportedUpdates * max_batch_;
  }

  const UpdateRule rule_;
  const Report report_;
  GpuNetwork& online_;
  const GpuNetwork* target_;
  GpuOptimizer optimizer_;
  Gpu& gpu_ = online_.gpu();
  const size_t max_batch_ = rule_.batch_size;
  const size_t mask_bytes_ = rule_.spec.masks_actions ? rule_.spec.action_count() : 0;
  const int frame_pieces_ =
      static_cast<int>(divide_up(rule_.spec.frame_bytes() + mask_bytes_, kFramePieceBytes));

  FrameMirror mirror_{online_.context()};
  Array<LossSample> samples_{gpu_, max_batch_};
  Array<FrameId> frame_ids_{gpu_, 2 * max_batch_ * rule_.spec.history};
  Array<RebuildFrames::Piece> frames_{gpu_, frame_ids_.size() * frame_pieces_};
  QSweep learning_{gpu_, online_.layout(), rule_, true};
  std::map<Reading, QSweep> readers_;
  Array<float> spare_{gpu_, 2 * max_batch_ * width_of(rule_.objective)};
  Array<PredictionLoss> losses_{gpu_, max_batch_};
  Array<PredictionLoss, Memory::kPinned> host_losses_{gpu_, kMaxUnreportedUpdates * max_batch_};
  /// By the size of the batch; the last of a fit may be smaller.
  std::map<int, Gpu::Graph> graphs_;

  Batch batch_;
  size_t begun_ = 0;
  size_t reported_ = 0;
  std::array<size_t, kMaxUnreportedUpdates> batch_sizes_{};
  std::vector<LossSample> host_samples_;
  std::vector<float> errors_;
};

}  // namespace

std::unique_ptr<Learner> GpuNetwork::make_learner(const UpdateRule& rule,
                                                  const OptimizerSettings& settings,
                                                  const Network* target, Learner::Report report) {
  return std::make_unique<GpuLearner>(rule, *this, settings,
                                      dynamic_cast<const GpuNetwork*>(target), std::move(report));
}

}  // namespace qrush::cuda
