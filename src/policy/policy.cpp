#include "qrush/policy.h"

#include "base/text.h"
#include "io/file.h"
#include "io/model_file.h"
#include "math/exploration.h"
#include "policy/env_source.h"
#include "policy/evaluation.h"
#include "policy/onnx_export.h"
#include "settings/settings.h"

namespace qrush {

struct Policy::Parts {
  Parts(ModelFile contents, int threads)
      : model(std::move(contents)),
        config(parse_stored_settings(model.settings_toml)),
        pool(thread_count(threads)) {
    validate(model.spec);
    if (std::ssize(model.action_numbers) != model.spec.action_count()) {
      throw Error("it is damaged: it does not number each action");
    }
    q_function.emplace(config, model.spec, model.weights, pool);
  }

  std::vector<float> q_values(std::span<const std::byte> data, EnvSpec::Kind kind) {
    const EnvSpec& spec = model.spec;
    if (kind != spec.kind || data.size() % (spec.history * spec.frame_bytes()) != 0) {
      const bool image = spec.kind == EnvSpec::Kind::kImage;
      throw UsageError(formatted("an observation of this model is {} {}",
                                 spec.history * (image ? spec.frame_bytes() : spec.frame_floats()),
                                 image ? "bytes" : "floats"));
    }
    if (data.empty()) return {};
    frames.clear();
    for (size_t offset = 0; offset < data.size(); offset += spec.frame_bytes()) {
      frames.push_back(reinterpret_cast<const uint8_t*>(&data[offset]));
    }
    const std::span<const float> q = (*q_function)(frames);
    return {q.begin(), q.end()};
  }

  int best_action(std::span<const float> q, ActionMask allowed) const {
    const size_t actions = model.action_numbers.size();
    if (q.size() != actions) throw UsageError("act takes exactly one observation");
    if (!allowed.empty() &&
        (allowed.size() != actions || std::ranges::count(allowed, 0) == std::ssize(allowed))) {
      throw UsageError(formatted("the mask must have {} entries, not all zero", actions));
    }
    return model.action_numbers[greedy_action(q, allowed)];
  }

  ModelFile model;
  Config config;
  ThreadPool pool;
  std::optional<QFunction> q_function;
  std::vector<const uint8_t*> frames;
};

Policy::Policy(const std::filesystem::path& path, int threads) {
  Config checked;
  set(checked, "threads", std::to_string(threads));
  const std::filesystem::path file = find_model_file(path);
  try {
    parts_ = std::make_unique<Parts>(read_model_file(file), threads);
  } catch (const Error& error) {
    throw Error(formatted("cannot load {}: {}", file.string(), error.what()));
  }
}

Policy::Policy(ModelFile model, int threads)
    : parts_(std::make_unique<Parts>(std::move(model), threads)) {}

Policy::Policy(Policy&&) noexcept = default;
Policy& Policy::operator=(Policy&&) noexcept = default;
Policy::~Policy() = default;

const Config& Policy::config() const { return parts_->config; }
const EnvSpec& Policy::spec() const { return parts_->model.spec; }
int64_t Policy::trained_steps() const { return parts_->model.steps; }
const ModelFile& Policy::model() const { return parts_->model; }
std::span<const int> Policy::action_numbers() const { return parts_->model.action_numbers; }
const std::string& Policy::spaces_json() const { return parts_->model.spaces_json; }

std::vector<float> Policy::q_values(std::span<const float> observations) {
  return parts_->q_values(std::as_bytes(observations), EnvSpec::Kind::kVector);
}

std::vector<float> Policy::q_values(std::span<const uint8_t> observations) {
  return parts_->q_values(std::as_bytes(observations), EnvSpec::Kind::kImage);
}

int Policy::act(std::span<const float> observation, std::span<const uint8_t> allowed) {
  return parts_->best_action(q_values(observation), allowed);
}

int Policy::act(std::span<const uint8_t> observation, std::span<const uint8_t> allowed) {
  return parts_->best_action(q_values(observation), allowed);
}

void Policy::save(const std::filesystem::path& file) const {
  write_model_file(file, parts_->model);
}

void Policy::export_onnx(const std::filesystem::path& file) const {
  if (file.extension() == ".safetensors" || file.extension() == ".qrush") {
    throw UsageError(formatted(
        "{} is the name of a model or checkpoint; give the ONNX file one that ends in .onnx",
        file.string()));
  }
  replace_file(file, onnx_model(parts_->config, parts_->model));
}

Evaluation evaluate(Policy& policy, const EvalOptions& options) {
  Config config = policy.config();
  config.eval_episodes = options.episodes;
  config.eval_epsilon = options.epsilon.value_or(config.eval_epsilon);
  validate(config);
  if (options.concurrent_games < 1) throw UsageError("concurrent_games must be at least 1");

  EvalOptions complete = options;
  complete.epsilon = config.eval_epsilon;
  complete.env = env_source(config, options.env).single;
  return *play_games(*policy.parts_->q_function, policy.spec(), complete, policy.parts_->pool);
}

}  // namespace qrush
