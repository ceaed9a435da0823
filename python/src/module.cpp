#include <nanobind/stl/filesystem.h>

#include "bindings.h"
#include "env/atari/roms.h"
#include "qrush/error.h"

NB_MODULE(core, module) {  // NOLINT(performance-unnecessary-value-param)
  namespace nb = nanobind;
  // Objects that a notebook or a daemon thread still holds at exit are not worth a message.
  nb::set_leak_warnings(false);
  module.attr("VERSION") = QRUSH_VERSION;

  const nb::exception<qrush::Error> error(module, "Error", PyExc_RuntimeError);
  error.attr("__doc__") = "Something failed while working: a damaged file, a diverged network.";
  const nb::exception<qrush::UsageError> usage_error(
      module, "UsageError", nb::make_tuple(nb::handle(error), nb::handle(PyExc_ValueError)));
  usage_error.attr("__doc__") = "The request is wrong: an unknown name, a setting out of range.";

  module.def("use_roms_in", [](const std::filesystem::path& folder) {
    qrush::atari::default_rom_directory() = folder;
  });
  qrush::bind_policy(module);
  qrush::bind_blocks(module);
  qrush::bind_report(module);
  qrush::bind_training(module);
  for (const char* name : {"Error", "UsageError", "Episode", "Status"}) {
    module.attr(name).attr("__module__") = "qrush";
  }
}
