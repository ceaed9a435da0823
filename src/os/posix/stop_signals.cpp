#include <csignal>
#include <map>

#include "os/signals.h"

namespace qrush::os {

struct StopSignals::Earlier {
  std::map<int, struct sigaction> actions;
};

StopSignals::StopSignals() : earlier_(std::make_unique<Earlier>()) {
  const auto handle = [&](int signal, void (*handler)(int)) {
    struct sigaction action{};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, &earlier_->actions[signal]);
  };
  received() = false;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) handle(signal, [](int) { received() = true; });
  if (earlier_->actions[SIGHUP].sa_handler == SIG_IGN)
    std::signal(SIGHUP, SIG_IGN);  // Under nohup.
  // Ctrl-C also ends a `tee` that progress goes to, which must not prevent the checkpoint.
  handle(SIGPIPE, SIG_IGN);
  // A limit on file sizes then fails a write, with a message, as a full disk does.
  handle(SIGXFSZ, SIG_IGN);
}

StopSignals::~StopSignals() {
  for (const auto& [signal, action] : earlier_->actions) sigaction(signal, &action, nullptr);
}

}  // namespace qrush::os
