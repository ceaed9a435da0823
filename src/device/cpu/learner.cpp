// The online pass runs beside the target network's, and its backward pass beside whatever the
// caller does next, so that two cores mostly keep to their own data.

#include "device/cpu/network.h"
#include "device/cpu/remembered_values.h"

namespace qrush::cpu {
namespace {

constexpr int64_t kMinMultiplyAddsToOverlap = 1'500'000;
// A wide objective's losses are worth dividing among threads.
constexpr int kMinWidthToShareLosses = 32;
constexpr int kSamplesPerLossTask = 8;

class CpuLearner final : public Learner {
 public:
  CpuLearner(UpdateRule rule, CpuNetwork& online, const OptimizerSettings& settings,
             const CpuNetwork* target, Report report)
      : rule_(std::move(rule)),
        report_(std::move(report)),
        pool_(online.engine().pool),
        target_(target),
        overlaps_(online.engine().layout.architecture.multiply_adds() * rule_.batch_size >=
                  kMinMultiplyAddsToOverlap),
        output_count_(online.engine().layout.architecture.output_count()),
        trainer_(online.make_trainer(settings)),
        online_of_next_(pass_of(online)) {
    if (target == nullptr) return;
    target_of_next_.emplace(pass_of(*target));
    target_of_own_.emplace(pass_of(*target));
    if (rule_.transitions_to_remember > 0) {
      remembered_.emplace(rule_.transitions_to_remember, rule_.spec);
    }
  }

  Batch& batch() override { return batch_; }

  void find_targets() override {
    const size_t count = batch_.size();
    const size_t spare_floats = 2 * static_cast<size_t>(width_of(rule_.objective));
    list_loss_samples(batch_, samples_);
    spare_.resize(count * spare_floats);
    slopes_.resize(count * output_count_);
    losses_.resize(count);
    find_losses(rule_,
                {.batch = batch_.size(),
                 .samples = samples_.data(),
                 .masks = collect_masks(&Batch::frame, masks_),
                 .next_masks = collect_masks(&Batch::next_frame, next_masks_),
                 .spare = {spare_.data(), spare_floats},
                 .slopes = {slopes_.data(), output_count_},
                 .losses = losses_.data()},
                *this);
  }

  void begin_update(double learning_rate) override {
    pending_rate_ = learning_rate;
    backward_aside_.start(overlaps_, backward_);
  }

  void finish_update() override {
    if (!pending_rate_) return;
    const double learning_rate = *pending_rate_;
    pending_rate_.reset();
    backward_aside_.join();
    report_losses(losses_, errors_, report_);
    trainer_->apply(learning_rate);
  }

  void report_updates() override {}  // Each is reported as it finishes.

  Weights gradients() override {
    backward_aside_.join();
    return trainer_->gradients();
  }

  void persist(Sections& sections) override { trainer_->persist(sections); }

  // The stages of find_losses.

  template <class Here, class Elsewhere>
  void together(const Here& here, const Elsewhere& elsewhere) {
    // Without targets to find there is nothing to overlap, and all threads share the one pass.
    ThreadPool::Aside aside(pool_);
    aside.start(overlaps_ && target_ != nullptr, elsewhere);
    here();
    aside.join();
  }

  BatchValues values(Reading reading) {
    if (reading == Reading::kOnlineOfNext) return online_of_next_(batch_.next_observations);
    if (reading == Reading::kTargetOfOwn) return target_of_own_.value()(batch_.observations);
    QPass& pass = target_of_next_.value();
    return remembered_ ? (*remembered_)(batch_, pass, target_->version())
                       : pass(batch_.next_observations);
  }

  Rows<const float> predict() {
    const Observations inputs = rule_.form == NetworkForm::kState
                                    ? Observations(batch_.observations)
                                    : pairs_(rule_.spec, batch_.observations, batch_.actions);
    return {trainer_->forward(inputs).data(), output_count_};
  }

  template <class Kernel>
  void for_each_sample(const Kernel& kernel) {
    const int count = batch_.size();
    const bool shared = overlaps_ && width_of(rule_.objective) >= kMinWidthToShareLosses;
    pool_.for_each(divide_up(count, kSamplesPerLossTask), shared, [&](int task) {
      const int first = task * kSamplesPerLossTask;
      for (int i = first; i < std::min(first + kSamplesPerLossTask, count); ++i) kernel(i, 0);
    });
  }

 private:
  QPass pass_of(const Network& network) const {
    return {network, rule_.spec, rule_.form, rule_.objective};
  }

  Rows<const uint8_t> collect_masks(const uint8_t* (Batch::*frame)(int) const,
                                    std::vector<uint8_t>& masks) const {
    if (!rule_.spec.masks_actions) return {};
    masks.clear();
    for (int i = 0; i < batch_.size(); ++i) {
      const ActionMask allowed = mask_of(rule_.spec, (batch_.*frame)(i));
      masks.insert(masks.end(), allowed.begin(), allowed.end());
    }
    return {masks.data(), rule_.spec.action_names.size()};
  }

  const UpdateRule rule_;
  const Report report_;
  ThreadPool& pool_;
  const CpuNetwork* target_;
  const bool overlaps_;
  const size_t output_count_;

  std::unique_ptr<Trainer> trainer_;
  StateActionInputs pairs_;
  QPass online_of_next_;
  std::optional<QPass> target_of_next_;
  std::optional<QPass> target_of_own_;
  std::optional<RememberedValues> remembered_;

  Batch batch_;
  std::vector<LossSample> samples_;
  std::vector<uint8_t> masks_;
  std::vector<uint8_t> next_masks_;
  std::vector<float> spare_;
  std::vector<float> slopes_;
  std::vector<PredictionLoss> losses_;
  std::vector<float> errors_;

  std::optional<double> pending_rate_;
  const std::function<void()> backward_ = [this] { trainer_->backward(slopes_); };
  /// Last, so that it has ended before anything that it uses is destroyed.
  ThreadPool::Aside backward_aside_{pool_};
};

}  // namespace

std::unique_ptr<Learner> CpuNetwork::make_learner(const UpdateRule& rule,
                                                  const OptimizerSettings& settings,
                                                  const Network* target, Learner::Report report) {
  return std::make_unique<CpuLearner>(rule, *this, settings,
                                      dynamic_cast<const CpuNetwork*>(target), std::move(report));
}

}  // namespace qrush::cpu
