#include "os/signals.h"

#include "os/windows/system.h"

// Windows calls a handler on a thread of its own. Once the console has closed, the process lives
// only until the handler returns, and for five seconds at most.
namespace qrush::os {
namespace {

constexpr DWORD kWaitMilliseconds = 10;

// The thread that loads this code stands for the main one, which Windows does not name.
const DWORD kMainThread = GetCurrentThreadId();

constinit std::atomic<int> deferring_runs = 0;
constinit std::atomic<bool> termination_asked = false;
constinit std::atomic<bool> main_thread_interrupted = false;
constinit std::atomic<bool> other_threads_interrupted = false;

BOOL WINAPI ask_to_stop(DWORD event) {
  StopSignals::received() = true;
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) Sleep(INFINITE);
  return TRUE;
}

BOOL WINAPI defer_termination(DWORD event) {
  if (event == CTRL_C_EVENT || deferring_runs == 0) return FALSE;
  termination_asked = main_thread_interrupted = other_threads_interrupted = true;
  while (deferring_runs > 0) Sleep(kWaitMilliseconds);
  return FALSE;  // The next handler gets it.
}

}  // namespace

struct StopSignals::Earlier {};

StopSignals::StopSignals() {
  received() = false;
  SetConsoleCtrlHandler(ask_to_stop, TRUE);
}

StopSignals::~StopSignals() { SetConsoleCtrlHandler(ask_to_stop, FALSE); }

DeferredTermination::DeferredTermination()
    : interrupted_(GetCurrentThreadId() == kMainThread ? &main_thread_interrupted
                                                       : &other_threads_interrupted) {
  // It stays, since removing a handler waits for any that is running.
  [[maybe_unused]] static const BOOL added = SetConsoleCtrlHandler(defer_termination, TRUE);
  if (deferring_runs == 0) {
    termination_asked = main_thread_interrupted = other_threads_interrupted = false;
  }
  ++deferring_runs;
}

DeferredTermination::~DeferredTermination() {
  *interrupted_ = termination_asked.load();
  --deferring_runs;
}

}  // namespace qrush::os
