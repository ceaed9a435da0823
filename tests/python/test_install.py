"""What `cmake --install` leaves, used from another project; and the examples in the docs."""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD_DIR, ROOT

import qrush


def output_of(*words, **options):
    result = subprocess.run(words, capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def code_blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def test_another_project_builds_against_a_moved_installation():
    output_of("cmake", "--install", BUILD_DIR, "--prefix", "first")
    prefix = Path("first").rename("moved").resolve()
    small = ["--steps=20", "--set=replay_capacity=100", "--set=hidden=8"]
    assert "finished" in output_of(prefix / "bin/qrush", "train", "breakout", *small)

    project = Path(shutil.copytree(ROOT / "examples", "project"))
    (project / "main.cpp").write_text(code_blocks("cpp.md", "cpp")[0])
    with (project / "CMakeLists.txt").open("a") as file:
        file.write(code_blocks("cpp.md", "cmake")[0])
    output_of("cmake", "-G", "Ninja", "-B", "build", project, f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", "build")

    assert float(output_of("build/my_program")) > 300  # Twenty seeds score 473 to 500.
    # How well the defaults learn is for test_learning.py.
    assert output_of("build/helicopter", "hover", "5k").startswith("mean score")
    policy, state = qrush.load("hover"), np.linspace(-0.3, 0.3, 12)
    action, *q = output_of("build/run_policy", "hover", input=" ".join(map(str, state))).split()
    assert int(action) == policy.act(state)
    np.testing.assert_allclose(np.array(q, float), policy.q_values(state), rtol=1e-4)


def test_the_module_works_whichever_cpp_library_was_loaded_first():
    symbols = output_of("nm", "--dynamic", qrush._native.core.__file__)
    assert not re.search("GLIBCXX|CXXABI|GCC_1[0-9]", symbols)
    assert re.findall(r"^[0-9a-f]+ . (.*)", symbols, re.MULTILINE) == ["PyInit_core"]

    system = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"))
    first = f"{system}/libgcc_s.so.1 {system}/libstdc++.so.6"
    Path("damaged.toml").write_text("steps = [")
    program = """
import pytest, qrush
assert qrush.train("cartpole", steps=100).steps == 100
with pytest.raises(qrush.UsageError, match="damaged.toml"):
    qrush.train("cartpole", config="damaged.toml")
"""
    output_of("env", f"LD_PRELOAD={first}", sys.executable, "-c", program)


@pytest.mark.parametrize(
    ("page", "needs"),
    [
        ("python.md", "stable_baselines3"),
        ("defaults.md", None),
        ("callbacks.md", None),
        ("from-sb3.md", None),
        ("play.md", None),
        ("report.md", None),
        ("export.md", "onnxruntime"),
        ("export.md", "torch"),
    ],
)
def test_the_python_examples_of_a_page_run(page, needs):
    unwanted = {"onnxruntime", "torch", "stable_baselines3"} - {needs}
    blocks = [
        block
        for block in code_blocks(page, "python")
        if not any(re.search(rf"^(import|from) {name}", block, re.MULTILINE) for name in unwanted)
    ]
    assert blocks
    output_of(sys.executable, "-c", "\n".join(blocks))
