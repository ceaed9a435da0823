#include <pthread.h>

#include <array>
#include <csignal>

#include "os/posix/system.h"
#include "os/signals.h"

namespace qrush::os {
namespace {

constexpr std::array kTerminatingSignals{SIGTERM, SIGHUP};

struct Deferral {
  int runs = 0;
  std::array<struct sigaction, kTerminatingSignals.size()> earlier{};
  std::atomic<int> received = 0;
  // Ctrl-C reaches only the main thread, and must leave the others' runs alone.
  std::atomic<bool> main_thread_interrupted = false;
  std::atomic<bool> other_threads_interrupted = false;
};

constinit Deferral deferral;

void note_signal(int signal) {
  deferral.received = signal;
  deferral.main_thread_interrupted = deferral.other_threads_interrupted = signal != 0;
}

void take_signals() {
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART;
  for (size_t i = 0; i < kTerminatingSignals.size(); ++i) {
    sigaction(kTerminatingSignals[i], nullptr, &deferral.earlier[i]);
    if (deferral.earlier[i].sa_handler == SIG_IGN) continue;  // As under nohup.
    sigaction(kTerminatingSignals[i], &action, nullptr);
  }
}

/// Returns the signal that came in the meantime, or zero.
int give_signals_back() {
  for (size_t i = 0; i < kTerminatingSignals.size(); ++i) {
    struct sigaction now{};
    sigaction(kTerminatingSignals[i], nullptr, &now);
    if (now.sa_handler == note_signal) {
      sigaction(kTerminatingSignals[i], &deferral.earlier[i], nullptr);
    }
  }
  const int received = deferral.received;
  note_signal(0);
  deferral.runs = 0;
  return received;
}

// A forked worker has no run to save, and its pool ends it with SIGTERM. The signal is held back
// during the fork, or one that came at once would still meet our handler.
void keep_signals_from_children() {
  static thread_local sigset_t earlier_mask;
  const auto block = [] {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : kTerminatingSignals) sigaddset(&signals, signal);
    pthread_sigmask(SIG_BLOCK, &signals, &earlier_mask);
  };
  static constexpr auto unblock = [] { pthread_sigmask(SIG_SETMASK, &earlier_mask, nullptr); };
  [[maybe_unused]] static const int once = pthread_atfork(block, unblock, [] {
    give_signals_back();
    unblock();
  });
}

}  // namespace

DeferredTermination::DeferredTermination()
    : interrupted_(is_main_thread() ? &deferral.main_thread_interrupted
                                    : &deferral.other_threads_interrupted) {
  keep_signals_from_children();
  if (deferral.runs++ == 0) take_signals();
}

DeferredTermination::~DeferredTermination() {
  if (--deferral.runs > 0) {
    *interrupted_ = deferral.received != 0;
  } else if (const int signal = give_signals_back(); signal != 0) {
    std::raise(signal);
  }
}

}  // namespace qrush::os
