#pragma once

#include <nanobind/nanobind.h>

namespace qrush {

// python/qrush/_native/core.pyi declares what these define.

void bind_blocks(nanobind::module_& module);
void bind_network_block(nanobind::module_& module);
void bind_replay_block(nanobind::module_& module);
void bind_vector_env_block(nanobind::module_& module);
void bind_policy(nanobind::module_& module);
void bind_report(nanobind::module_& module);
void bind_training(nanobind::module_& module);

}  // namespace qrush
