"""`./run` and CMake on a machine that lacks something. Stand-ins play the system's tools."""

import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD_DIR, ROOT


def stand_in(name, script):
    path = Path("bin", name)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path.resolve()


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """A checkout on a Debian with no packages, where installing fails. Gives what was called."""
    shutil.copy(ROOT / "run", "run")
    for folder in ("cmake", "scripts"):
        shutil.copytree(ROOT / folder, folder)
    monkeypatch.delenv("QRUSH_DOWNLOAD_DIR", raising=False)
    monkeypatch.delenv("CXX", raising=False)
    Path("bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    log = tmp_path / "calls"
    log.touch()
    for name in ("sudo", "apt-get", "micromamba"):
        stand_in(name, f'echo {name} "$@" >>"{log}"; exit 1')
    stand_in("dpkg-query", "exit 1")
    stand_in("id", "echo 1000")
    return log.read_text


def failure_of(*words):
    result = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert result.returncode != 0
    return " ".join(result.stderr.split())


@pytest.mark.parametrize("command", ["test", "lint", "sanitize", "bench"])
def test_a_check_only_names_what_an_ordinary_user_lacks(calls, command):
    assert "sudo apt-get install ninja-build" in failure_of("./run", command)
    assert calls() == ""


@pytest.mark.parametrize(
    ("program", "script", "package"),
    [
        ("cmake", "echo cmake version 3.31.6", "cmake>=4.4"),
        ("c++", "exit 1", "sysroot_linux"),
        ("python3", "exit 1", "python=3.12"),
    ],
)
def test_an_ordinary_user_gets_what_is_too_old_from_conda_forge(calls, program, script, package):
    stand_in(program, script)
    assert "conda-forge" in failure_of("./run", "list")
    (call,) = calls().splitlines()
    assert call.startswith("micromamba create") and package in call


def test_libraries_that_cannot_be_had_get_one_message(calls):
    message = failure_of("cmake", "-G", "Ninja", ROOT, "-DCMAKE_IGNORE_PATH=/usr/include")
    assert "libhwy" in calls()
    assert message.count("CMake Error") == 1
    assert re.search("sudo apt-get install .*libcli11-dev.*libhwy-dev", message)


def test_run_installs_as_root(calls):
    stand_in("id", "echo 0")
    failure_of("./run", "list")
    assert "apt-get -qq install" in calls()
    assert "sudo" not in calls()


@pytest.mark.parametrize(("answer", "agreed"), [(b"y\n", True), (b"n\n", False), (b"\n", False)])
def test_run_asks_before_it_calls_sudo(calls, answer, agreed):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    subprocess.run(["./run", "test"], stdin=terminal, stderr=terminal, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert calls().startswith("sudo") == agreed


@pytest.mark.parametrize("words", [("./run", "list"), ("cmake", "-B", "build", ROOT)])
def test_an_old_compiler_gets_one_message_and_nothing_is_installed(calls, monkeypatch, words):
    stand_in("id", "echo 0")
    old = stand_in("old++", 'exec c++ -U__GNUC__ -U__clang_major__ -D__GNUC__=15 "$@"')
    monkeypatch.setenv("CXX", str(old))
    message = failure_of(*words)
    assert message.count("CMake Error") == 1
    assert "old++, is missing or too old. Building qrush needs GCC 16" in message
    assert calls() == ""


def test_a_rewrite_of_a_dependency_must_match():
    Path("edit.cmake").write_text(
        f'include("{ROOT}/cmake/Rewrite.cmake")\nset(code "a;b")\nqrush_rewrite(code "peek" "")'
    )
    assert "no match for peek" in failure_of("cmake", "-P", "edit.cmake")


def test_qrush_simd_chooses_the_instruction_set(monkeypatch):
    train = [BUILD_DIR / "bin/qrush", "train", "cartpole", "--steps=2000", "--threads=1"]
    monkeypatch.setenv("QRUSH_SIMD", "MMX")
    names = failure_of(*train).split("has only: ")[1].split(", ")
    models = []
    for name in (names[0], names[-1], ""):
        monkeypatch.setenv("QRUSH_SIMD", name.lower())
        subprocess.run([*train, f"--out=run{name}"], check=True)
        models.append(Path(f"run{name}/model.safetensors").read_bytes())
    best, portable, unheld = models
    assert unheld == best != portable
