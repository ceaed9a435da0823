#include "device/cpu/trainer.h"

#include <array>
#include <cmath>
#include <numeric>

namespace qrush::cpu {
namespace {

// Enough work to repay taking a task, and enough tasks for many cores.
constexpr int kOptimizerTasks = 64;

// Reordering wakes every row, so it is rare once the first units have died.
bool reordering_is_due(int64_t step) {
  constexpr int64_t kFirstStep = 256;
  constexpr int64_t kPeriodSteps = 4096;
  return step % kPeriodSteps == 0 ||
         (step >= kFirstStep && std::has_single_bit(static_cast<uint64_t>(step)));
}

}  // namespace

CpuTrainer::CpuTrainer(Engine& engine, Engine& copy, const OptimizerSettings& settings)
    : engine_(engine),
      copy_(copy),
      settings_(settings),
      pass_(copy, true),
      gradients_(arena_.take<float>(engine.learned.size())),
      means_(arena_.take<float>(engine.learned.size())),
      squares_(arena_.take<float>(engine.learned.size())),
      idle_steps_(arena_.take<uint32_t>(engine.planes() * engine.layout.row_count)),
      activity_(engine.layout),
      squared_norms_(kTensorsPerLayer * engine.layout.layers.size()),
      clip_factors_(squared_norms_.size(), 1) {
  const auto add_layers = [&](bool deferred) {
    for (int layer = 0; const LayerLayout& layout : engine.layout.layers) {
      if (layout.has_parameters() && defers_gradient(layout) == deferred) {
        add_parts(layer, false);
        if (engine.noise && layout.dense) add_parts(layer, true);
      }
      ++layer;
    }
  };
  add_layers(false);
  first_deferred_part_ = parts_.size();
  add_layers(true);
}

bool CpuTrainer::defers_gradient(const LayerLayout& layer) const {
  constexpr int64_t kWeightsInCache = 1 << 17;
  const bool has_bound = !engine_.noise || settings_.clip == GradientClip::kNone;
  return layer.dense && has_bound &&
         int64_t{layer.bias_row()} * layer.output.channels > kWeightsInCache;
}

void CpuTrainer::add_parts(int layer, bool scales) {
  const size_t plane_floats = scales ? engine_.layout.float_count : 0;
  const size_t plane_rows = scales ? engine_.layout.row_count : 0;
  const LayerLayout& layout = engine_.layout.layers[layer];
  const auto add = [&](bool bias, TileIndex tile, int row, int count) {
    const size_t first = plane_floats + layout.float_index(tile.output_block, row);
    const ParameterRows rows{count,
                             layout.output.block_width(tile.output_block),
                             &engine_.learned[first],
                             &means_[first],
                             &squares_[first],
                             &idle_steps_[plane_rows + layout.row_index(tile.output_block, row)]};
    parts_.push_back({layer, bias, scales, tile, row, first, rows});
  };
  for (int output_block = 0; output_block < layout.output.blocks(); ++output_block) {
    if (!layout.is_linear()) add(false, {0, 0, output_block}, 0, layout.weight_rows);
    for (int tap = 0; layout.is_linear() && tap < layout.taps(); ++tap) {
      for (int block = 0; block < layout.input.blocks(); ++block) {
        add(false, {tap, block, output_block}, layout.tile_row(tap, block),
            layout.input.block_channels(block));
      }
    }
    add(true, {0, 0, output_block}, layout.bias_row(), 1);
  }
}

bool CpuTrainer::worth_sharing() const {
  return std::ranges::any_of(engine_.layout.layers,
                             [&](const auto& layer) { return layer.worth_sharing(pass_.batch()); });
}

void CpuTrainer::backward(std::span<const float> output_gradients) {
  const size_t last = engine_.layout.layers.size() - 1;
  const FeatureMap& head = pass_.layer(last).output;
  const size_t outputs = head.grid.channels;
  const size_t row_floats = head.grid.row_floats();
  for (int row = 0; row < pass_.batch(); ++row) {
    copy_floats(&output_gradients[row * outputs], outputs,
                &head.bands[0].gradients[row * row_floats]);
  }
  if (head.rectified) engine_.kernels.gate(head.grid, head.bands[0]);

  std::span<Part> pending = std::span(parts_).first(first_deferred_part_);
  for (int layer = static_cast<int>(last); layer >= 0; --layer) {
    const auto first = std::ranges::lower_bound(pending, layer, {}, &Part::layer);
    const std::span<Part> own(first, pending.end());
    pending = pending.first(pending.size() - own.size());
    backward_through(layer, own);
  }

  stored_parts_ = first_deferred_part_;
  if (settings_.clip != GradientClip::kNone && find_clip_factors() &&
      stored_parts_ < parts_.size()) {
    store_gradients(std::span(parts_).subspan(stored_parts_), worth_sharing());
    stored_parts_ = parts_.size();
    find_clip_factors();
  }
}

void CpuTrainer::backward_through(int layer, std::span<Part> parts) {
  const LayerView view = pass_.layer(layer);
  const LayerLayout& layout = view.layout;
  if (layout.dense && !layout.relu && !layout.has_sparse_reader) {
    Band& band = view.output.bands[0];
    engine_.kernels.mask_nonzeros(layout.output, band.gradients.data(), band);
  }
  // A layer's two gradients need nothing from each other. The inputs' are kept on this thread,
  // which needs them next, and the weights' are offered to others first.
  const bool shared = layout.worth_sharing(pass_.batch());
  engine_.pool.for_each(2, shared && !layout.reads_input() && !parts.empty(), [&](int task) {
    if (task == 1) return store_gradients(parts, shared);
    if (!layout.reads_input()) copy_.layers[layer]->backward(view, pass_);
  });
}

uint64_t CpuTrainer::compute_gradient(const Part& part, float* gradient) const {
  const LayerView layer = pass_.layer(part.layer);
  uint64_t row_mask = 1;
  if (part.bias) {
    engine_.kernels.bias_gradient(layer, part.tile.output_block, gradient);
  } else {
    row_mask = copy_.layers[part.layer]->weight_gradient(layer, part.tile, gradient);
  }
  for (uint64_t rows = part.scales ? row_mask : 0; rows != 0; rows &= rows - 1) {
    const int row = std::countr_zero(rows);
    float* values = gradient + row * part.rows.width;
    const auto noise =
        engine_.noise_factors(layer.layout, part.tile.output_block, part.first_row + row);
    engine_.kernels.apply_noise(nullptr, values, noise, 1, part.rows.width, values);
  }
  return row_mask;
}

void CpuTrainer::store_gradients(std::span<Part> parts, bool shared) {
  engine_.for_each(static_cast<int>(parts.size()), shared, [&](int i) {
    Part& part = parts[i];
    float* gradient = &gradients_[part.first_float];
    part.row_mask = compute_gradient(part, gradient);
    if (settings_.clip == GradientClip::kNone) return;
    part.squared_norm = engine_.kernels.sum_of_squares(gradient, part.row_mask, part.rows.width);
  });
}

// A dense layer's gradient, bias included, is a sum of one outer product per observation, and the
// norm of a sum is at most the sum of the norms.
double CpuTrainer::dense_norm_bound(int layer) const {
  const LayerView view = pass_.layer(layer);
  const auto squares = [&](std::span<const float> rows, size_t row, const Grid& grid) {
    return engine_.kernels.sum_of_squares(&rows[row * grid.row_floats()], 1, grid.row_floats());
  };
  const Grid& grid = view.input.grid;
  double bound = 0;
  for (int observation = 0; observation < pass_.batch(); ++observation) {
    double input = 1;
    for (const Band& band : view.input.bands) {
      for (const uint32_t row : band.rows.subspan(observation * grid.width, grid.width)) {
        input += squares(band.values, row, grid);
      }
    }
    bound +=
        std::sqrt(input * squares(view.output.bands[0].gradients, observation, view.output.grid));
  }
  return bound;
}

// Returns whether any gradient is clipped. While some are not stored it goes by their bounds.
bool CpuTrainer::find_clip_factors() {
  std::ranges::fill(squared_norms_, 0);
  for (const Part& part : std::span(parts_).first(stored_parts_)) {
    squared_norms_[part.tensor()] += part.squared_norm;
  }
  for (int layer = 0; const LayerLayout& layout : engine_.layout.layers) {
    if (stored_parts_ < parts_.size() && defers_gradient(layout)) {
      squared_norms_[kTensorsPerLayer * layer] = std::pow(dense_norm_bound(layer), 2);
    }
    ++layer;
  }
  const double total = std::accumulate(squared_norms_.begin(), squared_norms_.end(), 0.0);
  for (size_t tensor = 0; tensor < clip_factors_.size(); ++tensor) {
    const double norm = settings_.clip == GradientClip::kGlobal ? total : squared_norms_[tensor];
    clip_factors_[tensor] = clip_factor(norm, settings_.max_gradient_norm);
  }
  return std::ranges::min(clip_factors_) < 1;
}

Weights CpuTrainer::gradients() {
  Arena arena;
  const std::span<float> packed = arena.take<float>(gradients_.size());
  engine_.for_each(static_cast<int>(parts_.size()), worth_sharing(),
                   [&](int i) { compute_gradient(parts_[i], &packed[parts_[i].first_float]); });
  return engine_.layout.unpack(packed);
}

void CpuTrainer::apply(double learning_rate) {
  ++step_;
  const OptimizerStep step = settings_.step(learning_rate, step_);
  const OptimizerStep input_step = settings_.step(learning_rate * settings_.input_gain, step_);

  const bool shared = worth_sharing();
  const size_t tasks = shared ? std::min<size_t>(kOptimizerTasks, parts_.size()) : 1;
  engine_.for_each(static_cast<int>(tasks), shared, [&](size_t task) {
    alignas(64) std::array<float, kBlock * kBlock> tile;
    for (size_t i = parts_.size() * task / tasks; i < parts_.size() * (task + 1) / tasks; ++i) {
      const Part& part = parts_[i];
      const bool stored = i < stored_parts_;
      const uint64_t row_mask = stored ? part.row_mask : compute_gradient(part, tile.data());
      const LayerLayout& layout = engine_.layout.layers[part.layer];
      const bool meets_input = layout.reads_input() && !part.bias && !part.scales;
      engine_.kernels.optimize(meets_input ? input_step : step,
                               stored ? &gradients_[part.first_float] : tile.data(), row_mask,
                               clip_factors_[part.tensor()], part.rows);
    }
  });

  activity_.count(pass_);
  if (reordering_is_due(step_)) reorder_units(step);
}

void CpuTrainer::reorder_units(const OptimizerStep& step) {
  const FlushDenormals flush;
  for (int layer = 0; layer < static_cast<int>(engine_.layout.layers.size()); ++layer) {
    if (engine_.layout.units[layer].empty()) continue;
    for (const Part& part : parts_) {
      if (part.layer == layer || engine_.layout.layers[part.layer].inputs[0] == layer + 1) {
        engine_.kernels.wake(step, part.rows);
      }
    }
    const std::span<const int> sources = activity_.busiest_first(layer);
    engine_.move_units(layer, sources, means_);
    engine_.move_units(layer, sources, squares_);
    engine_.reorder(layer, sources);
  }
  copy_.match_order(engine_);
}

void CpuTrainer::persist(Sections& sections) {
  sections.required(kOptimizerSection, 1,
                    [&](Archive& archive, int) { persist_awake_moments(archive); });
  sections.optional(cpu_section(kOptimizerSection), 1,
                    [&](Archive& archive, int) { persist_tuning(archive); });
}

void CpuTrainer::persist_awake_moments(Archive& archive) {
  archive(step_);
  Archive::require(step_ >= 0, "optimiser step");
  if (archive.loading()) {
    std::ranges::fill(idle_steps_, 0);
    engine_.persist_planes(archive, means_);
    return engine_.persist_planes(archive, squares_);
  }
  // Copies wake, since saving must not change a single bit of what follows.
  std::vector<float> means(means_.begin(), means_.end());
  std::vector<float> squares(squares_.begin(), squares_.end());
  for (const Part& part : parts_) {
    std::array<uint32_t, kBlock> idle_steps{};
    std::copy_n(part.rows.idle_steps, part.rows.count, idle_steps.begin());
    engine_.kernels.wake(settings_.step(1, 1),
                         {part.rows.count, part.rows.width, nullptr, &means[part.first_float],
                          &squares[part.first_float], idle_steps.data()});
  }
  engine_.persist_planes(archive, means);
  engine_.persist_planes(archive, squares);
}

void CpuTrainer::persist_tuning(Archive& archive) {
  // Stored for each parameter, like the moments, so that the format does not depend on the layout.
  std::vector<float> idle(means_.size());
  const auto for_each_row = [&](const auto& visit) {
    for (const Part& part : parts_) {
      for (int row = 0; row < part.rows.count; ++row) {
        visit(part.rows.idle_steps[row],
              std::span(idle).subspan(part.first_float + row * part.rows.width, part.rows.width));
      }
    }
  };
  for_each_row([](uint32_t steps, std::span<float> row) { std::ranges::fill(row, steps); });

  archive(activity_);
  for (const std::span<float> packed : {means_, squares_, std::span(idle)}) {
    engine_.persist_planes(archive, packed);
  }
  for_each_row([](uint32_t& steps, std::span<float> row) {
    Archive::require(row[0] >= 0 && row[0] <= kMaxIdleSteps, "optimiser state");
    steps = static_cast<uint32_t>(row[0]);
  });
}

}  // namespace qrush::cpu
