#include "device/cuda/context.h"

#include <algorithm>

namespace qrush::cuda {
namespace {

constexpr size_t kStagingBytes = size_t{8} << 20;

}  // namespace

Context::Context(std::shared_ptr<Gpu> gpu) : gpu_(std::move(gpu)), staging_(*gpu_, kStagingBytes) {}

void Context::upload_bytes(std::span<const std::byte> from, std::byte* to) {
  while (!from.empty()) {
    if (staged_bytes_ == staging_.size()) {
      gpu_->wait(Lane::kMain);
      staged_bytes_ = 0;
    }
    const size_t bytes = std::min(from.size(), staging_.size() - staged_bytes_);
    std::byte* staged = staging_.data() + staged_bytes_;
    std::ranges::copy(from.first(bytes), staged);
    gpu_->copy(Lane::kMain, staged, bytes, to);
    staged_bytes_ += bytes;
    from = from.subspan(bytes);
    to += bytes;
  }
}

std::vector<float> Context::download(const float* from, size_t count) const {
  std::vector<float> values(count);
  gpu_->copy(Lane::kMain, from, count * sizeof(float), values.data());
  gpu_->wait(Lane::kMain);
  return values;
}

}  // namespace qrush::cuda
