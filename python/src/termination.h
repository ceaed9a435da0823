#pragma once

#include <atomic>

namespace qrush {

/// Lives as long as a run, on any thread, and is made and destroyed with the GIL held.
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

}  // namespace qrush
