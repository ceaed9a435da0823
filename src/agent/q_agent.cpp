#include "agent/q_agent.h"

#include "agent/schedules.h"
#include "agent/setup.h"
#include "base/arithmetic.h"
#include "nn/networks.h"

namespace qrush {
namespace {

// Where a pause falls changes no result, so it may go by the clock.
constexpr auto kLongestLearning = std::chrono::milliseconds(50);

}  // namespace

QAgent::QAgent(Config config, EnvGroup& envs, ThreadPool& pool, const Device& device)
    : config_(std::move(config)),
      architecture_(network_architecture(config_, envs.spec())),
      rule_(update_rule(config_, envs.spec())),
      replay_(replay_options(config_, envs, architecture_), pool),
      online_(device(architecture_, noise_scale(config_))),
      target_(rule_.loss.bootstrap == Bootstrap::kNone
                  ? nullptr
                  : device(architecture_, noise_scale(config_))),
      rollout_(config_, envs, kMaxStepsPerCall + envs.size()),
      learner_(online_->make_learner(rule_, optimizer_settings(config_), target_.get(),
                                     std::bind_front(&QAgent::record_update, this))) {
  online_->set_weights(
      initial_weights(architecture_, config_, Random(config_.seed, Stream::kWeights)));
  if (target_) target_->move_towards(*online_, 1);
}

std::span<const GameRecord> QAgent::advance(int64_t step_limit) {
  rollout_.log().forget_ended();
  draw_online_noise();
  step_limit = std::min(step_limit, round_up(steps() + kMaxStepsPerCall, rollout_.size()));
  if (step_limit < round_end()) {
    act(step_limit);  // A later call finishes the round, as if nothing had come between.
  } else {
    complete_round();
  }
  return rollout_.log().ended();
}

void QAgent::complete_round() {
  updates_in_call_ = 0;
  if (config_.algorithm == Algorithm::kDqn && round_updates_ == 0 && replay_.size() > 0 &&
      updates_in_round() > 0) {
    take_head_start();
  }
  try {
    run_round();
  } catch (const EnvFailure&) {
    learner_->finish_update();  // The agent will be saved.
    throw;
  }
  if (!round_has_its_updates()) return;
  round_start_ = steps();
  round_updates_ = 0;
  episode_ended_in_round_ = false;
}

double QAgent::epsilon() const { return epsilon_at(config_, steps()); }

int64_t QAgent::round_end() const {
  const int64_t next_training = round_up(round_start_ + 1, config_.train_every);
  return round_up(std::min(next_training, round_start_ + kMaxStepsPerCall), rollout_.size());
}

int64_t QAgent::trainings_due() const {
  return times_due(config_.train_every, std::max(round_start_, config_.learning_starts),
                   round_end());
}

int64_t QAgent::updates_in_round() const { return trainings_due() * config_.updates_per_train; }

bool QAgent::update_is_due() {
  if (round_has_its_updates()) return false;
  const auto now = std::chrono::steady_clock::now();
  if (updates_in_call_++ == 0) pause_time_ = now + kLongestLearning;
  return now < pause_time_;
}

double QAgent::count_update() {
  ++updates_;
  ++round_updates_;
  return learning_rate_at(config_, round_end());
}

void QAgent::rescale() {
  if (!scaling_.refit(updates_ > 0)) return;
  online_noise_number_ = -1;  // New weights have no noise.
  draw_online_noise();
}

void QAgent::draw_online_noise() {
  if (!config_.noisy || std::exchange(online_noise_number_, noise_number()) == noise_number())
    return;
  online_->draw_noise(Random(config_.seed, Stream::kNoise, noise_number()));
}

void QAgent::draw_noise() {
  if (!config_.noisy) return;
  draw_online_noise();
  if (target_) target_->draw_noise(Random(config_.seed, Stream::kNoise, noise_number() + 1));
}

void QAgent::record_update(float loss, std::span<const float> errors) {
  require_finite_loss(loss, steps());
  replay_.report_errors(errors);
  rollout_.log().add_loss(loss);
}

void QAgent::persist(Sections& sections) {
  learner_->report_updates();
  sections.members("agent", 1, round_start_, updates_, target_copies_, exploration_, sampler_);
  sections.members("rollout", 1, rollout_);
  online_->persist(sections, "online");
  if (target_) target_->persist(sections, "target");
  learner_->persist(sections);
  sections.members("replay", 1, replay_);
  scaling_.persist(sections);
  explorer_.persist(sections);
  Archive::require(is_sound_count(round_start_) && is_sound_count(updates_) &&
                       is_sound_count(target_copies_) && round_start_ <= steps() &&
                       steps() <= round_end(),
                   "step count");
  if (!sections.loading() && round_updates_ == 0) return;
  sections.optional("pause", 1, [&](Archive& archive, int) {
    archive(round_updates_, episode_ended_in_round_);
    Archive::require(round_updates_ > 0 && round_updates_ <= updates_in_round(), "update count");
    persist_pause(archive);
  });
}

}  // namespace qrush
