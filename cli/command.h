#pragma once

#include <iostream>
#include <span>
#include <string>

#include "arguments.h"
#include "policy/env_source.h"

namespace qrush {

enum ExitStatus { kDone = 0, kFailed = 1, kWrongUsage = 2, kInterrupted = 130 };

/// What a front end gives the command.
struct CommandContext {
  std::ostream& results = std::cout;
  std::ostream& messages = std::cerr;
  /// The width of the terminal that `messages` goes to, asked at each redraw. Zero, or no function,
  /// means that it is not a terminal.
  std::function<int()> terminal_columns{};
  /// Supplies environments whose names are not native, and throws UsageError for unknown ones. The
  /// policy is the one that is to play in them, or null for training.
  std::function<EnvSource(const Config&, const Arguments&, const Policy*)> other_envs{};
  std::function<ExitStatus(const Arguments&)> sweep{};
  /// The message for an exception that is not qrush's own.
  std::function<std::string(const std::exception&)> explain = [](const std::exception& error) {
    return error.what();
  };
};

/// Runs `qrush` with `words` as its arguments. While it trains, it handles SIGINT and SIGTERM.
ExitStatus run_command(std::span<const std::string> words, const CommandContext& context);

}  // namespace qrush
