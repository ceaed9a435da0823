// Times one part of an agent by the wall clock, and prints JSON. compare.py runs it.
//
//     bench_agent steps|updates|inference COUNT ENV MODEL [KEY=VALUE...]
//
// ENV may be "noise": random images in which nothing repeats. MODEL is a model file, or "-" for
// fresh weights. The replay is filled up to learning_starts first, and a part of COUNT is run
// untimed, so that sleeping weights and the order of units have settled.

#include <sys/resource.h>

#include <chrono>
#include <numeric>
#include <print>

#include "agent/dqn.h"
#include "base/resources.h"
#include "env/noise_env.h"
#include "env/registry.h"
#include "io/model_file.h"
#include "policy/q_function.h"
#include "qrush/settings.h"

namespace qrush {
namespace {

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

class TimedDqn final : public Dqn {
 public:
  using Dqn::Dqn;

  void load(const Weights& weights) {
    online_->set_weights(weights);
    if (target_) target_->move_towards(*online_, 1);
  }

  void take_steps(int64_t count) {
    for (const int64_t end = steps() + count; steps() < end;) {
      for (const GameRecord& game : advance(end)) scores_.push_back(game.score);
    }
  }

  void make_updates(int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      sample();
      target();
      update();
    }
    learner_->report_updates();
    round_updates_ = 0;
  }

  /// With a rollout of PQN's, which has no updates on DQN's schedule.
  void fill_replay() {
    act(replay_.capacity());
    store();
  }

  /// Each observation is a different one from the replay.
  double time_inference(int64_t count, ThreadPool& pool) {
    QFunction q(config_, rule_.spec, weights(), pool);
    Batch batch;
    replay_.sample(static_cast<int>(count), sampler_, batch);
    const size_t history = rule_.spec.history;
    return seconds_of([&] {
      for (int64_t i = 0; i < count; ++i) {
        q(Observations(batch.observations).subspan(i * history, history));
      }
    });
  }

  double mean_score() const {
    return std::reduce(scores_.begin(), scores_.end()) / std::max<double>(1, scores_.size());
  }
  double bytes_per_transition() const {
    return static_cast<double>(replay_.allocated_bytes()) / static_cast<double>(replay_.size());
  }

 private:
  std::vector<double> scores_;
};

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() < 4) throw UsageError("too few arguments");
  const std::string& what = arguments[0];
  const int64_t count = std::stoll(arguments[1]);
  const bool noise = arguments[2] == "noise";
  ConfigSources sources{.env = noise ? "breakout" : arguments[2]};
  for (const std::string& setting : std::span(arguments).subspan(4)) {
    const size_t equals = setting.find('=');
    sources.overrides.push_back({setting.substr(0, equals), setting.substr(equals + 1)});
  }
  const Config config = make_config(sources);

  ThreadPool pool(config.threads == 0 ? available_cores() : config.threads);
  const auto factory = [&](uint64_t seed) {
    const EnvSpec images{EnvSpec::Kind::kImage, 1, 84, 84, 4, {}, {"a", "b", "c", "d"}};
    return noise ? std::make_unique<NoiseEnv>(images, seed, 500) : make_env(config, seed);
  };
  const auto envs = make_env_group(factory, config.num_envs, config.seed, pool);
  TimedDqn agent(config, *envs, pool, open_device(config.device, pool));
  if (arguments[3] != "-") agent.load(read_model_file(arguments[3]).weights);
  config.algorithm == Algorithm::kPqn ? agent.fill_replay()
                                      : agent.take_steps(config.learning_starts);

  double seconds = 0;
  if (what == "inference") {
    seconds = agent.time_inference(count, pool);
  } else {
    const auto work = what == "steps" ? &TimedDqn::take_steps : &TimedDqn::make_updates;
    (agent.*work)(count / 3);
    seconds = seconds_of([&] { (agent.*work)(count); });
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::print(R"({{"ms": {}, "mean_score": {}, "bytes_per_transition": {}, "peak_bytes": {}}})"
             "\n",
             1e3 * seconds / static_cast<double>(count), agent.mean_score(),
             agent.bytes_per_transition(), usage.ru_maxrss * 1024);
}

}  // namespace
}  // namespace qrush

int main(int argc, char** argv) try {
  qrush::run({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_agent: %s\n", error.what());
  return 1;
}
