#include "stop_signals.h"

namespace qrush {

StopSignals::StopSignals() {
  received() = false;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) handle(signal, [](int) { received() = true; });
  if (previous_[SIGHUP].sa_handler == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // Under nohup.
  // Ctrl-C also ends a `tee` that progress goes to, which must not prevent the checkpoint.
  handle(SIGPIPE, SIG_IGN);
  // A limit on file sizes then fails a write, with a message, as a full disk does.
  handle(SIGXFSZ, SIG_IGN);
}

StopSignals::~StopSignals() {
  for (const auto& [signal, action] : previous_) sigaction(signal, &action, nullptr);
}

std::atomic<bool>& StopSignals::received() {
  static constinit std::atomic<bool> flag{false};
  return flag;
}

void StopSignals::handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, &previous_[signal]);
}

}  // namespace qrush
