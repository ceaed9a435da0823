#!/usr/bin/env python3
"""Runs clang-tidy on sources and tests: tidy.py BUILD_DIR [TARGET...].

Nearly all of its time goes into headers, so each target is checked as one translation unit.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ("include", "src", "cli", "python", "examples", "tests", "bench")
OURS = f"^{re.escape(str(ROOT))}/({'|'.join(FOLDERS)})/"
GCC_FLAGS = ("-Werror", "-mtls-dialect=gnu2")


def translation_units(build: Path) -> dict[tuple[str, ...], list[Path]]:
    """The sources that can be compiled together, by (target, name, *flags)."""
    units = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        sources = [source]
        if source.parent.name == "Unity":
            sources = [Path(path) for path in re.findall(r'#include "(.*)"', source.read_text())]
        # Clang does not take nvcc's options; the kernels are checked as plain C++.
        if source.suffix == ".cu":
            continue
        sources = [path for path in sources if re.match(OURS, str(path))]
        if not sources:
            continue
        words = shlex.split(entry["command"])
        output = words.index("-o")
        target = re.findall(r"CMakeFiles/([^/]+)\.dir", words[output + 1])[0]
        # Highway compiles a kernel file by including it again, so each needs a unit of its own.
        name = source.stem if "HWY_TARGET_INCLUDE" in source.read_text() else ""
        flags = [word for word in words[1:output] if word not in GCC_FLAGS]
        units[target, name, *flags].extend(sources)
    return units


def check(unit: Path, sources: list[Path], flags: list[str]) -> bool:
    unit.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in sources))
    options = ["--quiet", f"--config-file={ROOT / '.clang-tidy'}", f"--header-filter={OURS}"]
    result = subprocess.run(
        ["clang-tidy-22", *options, unit, "--", *flags], capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        print(result.stdout, result.stderr, sep="", flush=True)
    return result.returncode == 0


def main() -> int:
    build, targets = Path(sys.argv[1]).resolve(), sys.argv[2:]
    (build / "tidy").mkdir(exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        checks = [
            pool.submit(check, build / "tidy" / f"{target}-{index}.cpp", sources, flags)
            for index, ((target, _, *flags), sources) in enumerate(translation_units(build).items())
            if not targets or target in targets
        ]
    return 0 if checks and all(done.result() for done in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
