"""The compiled engine, which takes its ROMs from ale-py."""

from importlib.util import find_spec
from pathlib import Path

from qrush._native import core

# It is found but not imported, which would take time and register its environments.
if (_ale := find_spec("ale_py")) and _ale.origin:
    core.use_roms_in(Path(_ale.origin).parent / "roms")
