#pragma once

#include <atomic>
#include <csignal>
#include <map>

namespace qrush {

/// While it lives, signals that would end the process ask the run to save itself and stop instead.
class StopSignals {
 public:
  StopSignals();
  ~StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;

  static std::atomic<bool>& received();

 private:
  void handle(int signal, void (*handler)(int));

  std::map<int, struct sigaction> previous_;
};

}  // namespace qrush
