#include "env/env_group.h"

#include "base/random.h"

namespace qrush {
namespace {

class ParallelEnvs final : public EnvGroup {
 public:
  ParallelEnvs(const EnvFactory& factory, int count, uint64_t seed, ThreadPool& pool)
      : pool_(pool) {
    for (int i = 0; i < count; ++i) envs_.push_back(factory(Random(seed, Stream::kEnv, i).bits()));
    spec_ = envs_.front()->spec();
  }

  const EnvSpec& spec() const override { return spec_; }
  int size() const override { return static_cast<int>(envs_.size()); }

  void reset(std::span<EnvSlot> slots) override {
    pool_.for_each(size(), worth_sharing(), [&](int i) {
      envs_[i]->reset(slots[i].first_frame.frame());
      slots[i].stepped = false;
      slots[i].restarted = true;
    });
  }

  void step(std::span<EnvSlot> slots, int first, int last) override {
    pool_.for_each(last - first, worth_sharing(), [&](int i) {
      Env& env = *envs_[first + i];
      EnvSlot& slot = slots[first + i];
      slot.result = env.step(slot.action, slot.next_frame.frame());
      slot.stepped = true;
      slot.restarted = slot.result.episode_over();
      if (slot.restarted) env.reset(slot.first_frame.frame());
    });
  }

  bool persistent() const override { return envs_.front()->persistent(); }

  void persist(Archive& archive) override {
    for (const auto& env : envs_) env->persist(archive);
  }

 private:
  // Drawing a picture takes far longer than handing a task to another thread; a vector may not.
  bool worth_sharing() const { return spec_.kind == EnvSpec::Kind::kImage; }

  ThreadPool& pool_;
  std::vector<std::unique_ptr<Env>> envs_;
  EnvSpec spec_;
};

}  // namespace

FrameBuffer::FrameBuffer(const EnvSpec& spec)
    : bytes_(size_bytes(spec)),
      pixels_(spec.frame_pixels()),
      floats_offset_bytes_(spec.floats_offset_bytes()),
      floats_(spec.frame_floats()) {}

size_t FrameBuffer::size_bytes(const EnvSpec& spec) {
  return spec.frame_bytes() + (spec.masks_actions ? spec.action_count() : 0);
}

Frame FrameBuffer::frame() {
  return {{reinterpret_cast<float*>(bytes_.data() + floats_offset_bytes_), floats_},
          bytes().first(pixels_),
          bytes().subspan(floats_offset_bytes_ + floats_ * sizeof(float))};
}

std::unique_ptr<EnvGroup> make_env_group(const EnvFactory& factory, int count, uint64_t seed,
                                         ThreadPool& pool) {
  return std::make_unique<ParallelEnvs>(factory, count, seed, pool);
}

}  // namespace qrush
