#include "device/cuda/pass.h"

#include <algorithm>

namespace qrush::cuda {

GpuPass::GpuPass(const GpuNetwork& network, bool with_gradients)
    : network_(network),
      with_gradients_(with_gradients),
      frame_bytes_(network.layout().architecture.input.frame_bytes()) {}

std::span<const float> GpuPass::forward(Observations observations) {
  const Architecture& architecture = network_.layout().architecture;
  batch_ = static_cast<int>(observations.size()) / architecture.input.frames;
  if (batch_ == 0) return {};
  if (batch_ > capacity_) reserve(batch_);
  for (uint8_t* to = host_frames_.data(); const uint8_t* frame : observations) {
    to = std::copy_n(frame, frame_bytes_, to);
  }

  Gpu& gpu = network_.gpu();
  const Lane lane = network_.pass_lane();
  const std::span outputs(host_outputs_.data(), size_t(batch_) * architecture.output_count());
  Gpu::Graph& graph = graphs_[{lane, batch_}];
  if (!graph) {
    graph = gpu.record(lane, [&] {
      gpu.copy(lane, host_frames_.data(), observations.size() * frame_bytes_, frames_.data());
      sweep_->forward(lane, network_.pass_parameters(), frames_.data(), frame_bytes_, batch_);
      gpu.copy(lane, sweep_->outputs(), outputs.size_bytes(), outputs.data());
    });
  }
  graph();
  gpu.wait(lane);
  return outputs;
}

void GpuPass::reserve(int batch) {
  Gpu& gpu = network_.gpu();
  const Architecture& architecture = network_.layout().architecture;
  capacity_ = 0;
  graphs_.clear();
  host_frames_ = {gpu, frame_bytes_ * batch * architecture.input.frames};
  frames_ = {gpu, host_frames_.size()};
  sweep_.emplace(gpu, network_.layout(), batch, with_gradients_);
  host_outputs_ = {gpu, size_t(batch) * architecture.output_count()};
  capacity_ = batch;
}

}  // namespace qrush::cuda
