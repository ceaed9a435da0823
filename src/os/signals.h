#pragma once

#include <atomic>
#include <memory>

/// Requests to end the process. SIGINT, SIGTERM and SIGHUP stand for Windows's Ctrl-C, Ctrl-Break
/// and closing of the console too.
namespace qrush::os {

/// While it lives, signals that would end the process ask the run to save itself and stop instead.
class StopSignals {
 public:
  StopSignals();
  ~StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;

  static std::atomic<bool>& received() {
    static constinit std::atomic<bool> flag{false};
    return flag;
  }

 private:
  struct Earlier;
  std::unique_ptr<Earlier> earlier_;
};

/// For runs inside another program, such as Python. It lives as long as a run, on any thread, but
/// no two may be made or destroyed at the same time.
///
/// While there is one, SIGTERM and SIGHUP only ask the runs to save themselves and stop. After the
/// last, the signal goes to the handler that it had before. Python's own handlers would not do:
/// they cannot be set from other threads, and wait for the engine to call back.
class DeferredTermination {
 public:
  DeferredTermination();
  ~DeferredTermination();
  DeferredTermination(const DeferredTermination&) = delete;
  DeferredTermination& operator=(const DeferredTermination&) = delete;

  /// True once this run is to stop. The run may also set it, for Ctrl-C.
  std::atomic<bool>* interrupted() const { return interrupted_; }

 private:
  std::atomic<bool>* interrupted_;
};

}  // namespace qrush::os
