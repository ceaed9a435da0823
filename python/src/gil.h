#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "qrush/error.h"

namespace qrush {

namespace nb = nanobind;

/// As nb::gil_scoped_release, for work that a daemon thread may be doing as the program ends.
/// Python before 3.14 unwinds such a thread when it wants the GIL back, which would abort the
/// process.
class GilRelease {
 public:
  GilRelease() = default;
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;
  ~GilRelease() { take_back(state_); }

 private:
  [[gnu::noinline]] static void take_back(PyThreadState* state) {
    struct WaitForExit {
      ~WaitForExit() {
        while (unwinding) std::this_thread::sleep_for(std::chrono::hours(1));
      }
      bool unwinding = true;
    } guard;
    PyEval_RestoreThread(state);
    guard.unwinding = false;
  }

  PyThreadState* state_ = PyEval_SaveThread();
};

/// Calls `function` with the GIL held. A KeyboardInterrupt sets `interrupted` on its way out.
template <class Function>
auto in_python(std::atomic<bool>* interrupted, const Function& function) {
  const nb::gil_scoped_acquire gil;
  try {
    return function();
  } catch (const nb::python_error& error) {
    if (interrupted != nullptr && error.matches(PyExc_KeyboardInterrupt)) *interrupted = true;
    throw;
  }
}

/// As in_python. The command tells wrong usage from failure by the C++ type, so that is restored.
template <class Function>
auto with_usage_errors(std::atomic<bool>* interrupted, const Function& function) {
  return in_python(interrupted, [&] {
    try {
      return function();
    } catch (const nb::python_error& error) {
      if (!error.matches(nb::module_::import_("qrush").attr("UsageError"))) throw;
      throw UsageError(nb::str(error.value()).c_str());
    }
  });
}

/// An object that holds Python references, for owners that do not hold the GIL.
template <class T, class... Arguments>
std::shared_ptr<T> share_without_gil(Arguments&&... arguments) {
  return {new T(std::forward<Arguments>(arguments)...), [](T* object) {
            const nb::gil_scoped_acquire gil;
            delete object;
          }};
}

}  // namespace qrush
