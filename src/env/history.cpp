#include "env/history.h"

#include <utility>

namespace qrush {
namespace {

class StackedEnvs final : public EnvGroup {
 public:
  StackedEnvs(std::unique_ptr<EnvGroup> envs, EnvSpec spec)
      : envs_(std::move(envs)), spec_(std::move(spec)) {}

  const EnvSpec& spec() const override { return spec_; }
  int size() const override { return envs_->size(); }
  void reset(std::span<EnvSlot> slots) override { envs_->reset(slots); }
  void step(std::span<EnvSlot> slots, int first, int last) override {
    envs_->step(slots, first, last);
  }
  std::string name_of(int index) const override { return envs_->name_of(index); }
  bool persistent() const override { return envs_->persistent(); }
  void persist(Archive& archive) override { envs_->persist(archive); }

 private:
  std::unique_ptr<EnvGroup> envs_;
  EnvSpec spec_;
};

}  // namespace

EnvSpec with_history(const Config& config, EnvSpec spec) {
  if (config.history <= 1) return spec;
  spec.history = config.history;
  spec.padding = config.history_padding == HistoryPadding::kZeros ? EnvSpec::Padding::kZeros
                                                                  : EnvSpec::Padding::kRepeat;
  return spec;
}

std::unique_ptr<EnvGroup> with_history(const Config& config, std::unique_ptr<EnvGroup> envs) {
  EnvSpec spec = with_history(config, envs->spec());
  if (spec == envs->spec()) return envs;
  return std::make_unique<StackedEnvs>(std::move(envs), std::move(spec));
}

}  // namespace qrush
