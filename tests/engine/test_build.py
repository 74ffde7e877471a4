import csv
import errno
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from filelock import FileLock

from irtspec.engine.build import build, check
from irtspec.errors import ToolchainError
from tests.engine.fake_stan import new_machine, real_toolchain, users_cmdstan

NORMAL = "parameters { real x; } model { x ~ normal(-2, 1); }"
BUILD = """
from irtspec.engine.build import build
print(build("a", print).path)
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    return new_machine(tmp_path, monkeypatch, real_toolchain().make)


@pytest.fixture
def cmdstan(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(tmp_path / "cmdstan"))
    return users_cmdstan(tmp_path / "cmdstan")


def compilations(cmdstan):
    return len((cmdstan / "compiled.log").read_text().splitlines())


def leftovers(cache):
    return [*cache.glob("programs/*"), *cache.glob("work/*")]


def test_a_real_program_builds_and_runs_whatever_the_users_flags(tmp_path, monkeypatch):
    tools = real_toolchain()
    monkeypatch.setattr("irtspec.engine.build.toolchain", lambda say: tools)
    monkeypatch.setenv("IRTSPEC_CACHE", str(tmp_path / "my cache"))
    for name in ("CXX", "CXXFLAGS", "LDFLAGS", "MAKEFLAGS", "STAN", "STAN_OPENCL", "O"):
        monkeypatch.setenv(name, "--nonsense")
    before = dict(os.environ), Path.cwd()

    program = build(NORMAL, print, optimise=True)

    assert (dict(os.environ), Path.cwd()) == before
    assert program.seconds > 0
    assert program.stan_version.startswith("2.39")
    assert leftovers(tmp_path / "my cache") == [program.path]
    subprocess.run([program.path, "optimize"], env=program.environment, cwd=tmp_path, check=True)
    [row] = csv.DictReader(
        line for line in (tmp_path / "output.csv").read_text().splitlines() if line[:1] != "#"
    )
    assert float(row["x"]) == pytest.approx(-2, abs=1e-3)


def test_check_returns_warnings_and_raises_errors():
    assert check(NORMAL) == ""
    assert "integer division" in check("transformed data { real x = 1 / 2; }")
    with pytest.raises(ToolchainError, match=r"(?s)rejects the program.*line 1.*nowhere"):
        check("model { nowhere ~ normal(0, 1); }")


def test_a_cached_program_is_reused_in_silence(cmdstan):
    first, said = build("a", print), []
    second = build("a", said.append)
    assert (second.path, second.seconds, said) == (first.path, 0.0, [])
    assert compilations(cmdstan) == 1


def test_source_flags_and_toolchain_each_change_the_entry(cmdstan):
    paths = [build("a", print).path, build("b", print).path, build("a", print, optimise=True).path]
    with (cmdstan / "make/local").open("a") as settings:
        settings.write("O = 2\n")
    assert len({*paths, build("a", print).path}) == 4
    optimised = [b"--O1" in subprocess.check_output(path) for path in paths]
    assert optimised == [False, False, True]


def test_an_emptied_entry_is_compiled_again(cmdstan):
    build("a", print).path.write_bytes(b"")
    assert build("a", print).path.stat().st_size > 0


def test_threads_and_processes_compile_once_between_them(cmdstan):
    (cmdstan / "hook").write_text("sleep 1")
    said = []
    with (
        subprocess.Popen([sys.executable, "-c", BUILD], stdout=subprocess.PIPE, text=True) as other,
        ThreadPoolExecutor(2) as threads,
    ):
        paths = {str(each.path) for each in threads.map(build, "aa", [said.append] * 2)}
        assert paths == {other.communicate()[0].splitlines()[-1]}
    assert compilations(cmdstan) == 1
    assert any("Waiting" in message for message in said)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_ended_build_leaves_no_compiler_and_no_entry(ending, cmdstan, cache):
    # The stand-in compiler holds a lock for as long as it lives.
    (cmdstan / "compiler.py").write_text(
        "import filelock, pathlib, time\n"
        "with filelock.FileLock('alive'): pathlib.Path('started').touch(); time.sleep(60)"
    )
    (cmdstan / "hook").write_text(f'echo half > "$1"; "{sys.executable}" compiler.py')
    with subprocess.Popen([sys.executable, "-c", BUILD]) as process:
        while process.poll() is None and not (cmdstan / "started").exists():
            time.sleep(0.01)
        process.send_signal(ending)
        assert process.wait(timeout=20) == -ending
    with FileLock(cmdstan / "alive", timeout=10):
        assert not list(cache.glob("programs/*"))

    (cmdstan / "hook").unlink()
    program = build("a", print)
    assert leftovers(cache) == [program.path]


@pytest.mark.parametrize(
    ("complaint", "remedy"),
    [
        ("ld: No space left on device", "Free some space"),
        ("g++: fatal error: Killed signal", "memory"),
        ("error: something else", "IRTSPEC_TOOLCHAIN=managed"),
    ],
)
def test_a_failed_build_gives_the_cause_and_a_remedy(complaint, remedy, cmdstan, cache):
    (cmdstan / "hook").write_text(f'echo half > "$1"; echo "{complaint}"; exit 1')
    with pytest.raises(ToolchainError, match=remedy) as failure:
        build("a", print)
    assert complaint in str(failure.value)
    assert not leftovers(cache)


def test_a_disk_that_fills_at_the_last_step_leaves_no_entry(cmdstan, cache, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ToolchainError, match="disk is full"):
        build("a", print)
    assert not leftovers(cache)


def test_a_managed_toolchain_under_a_space_compiles_stans_own_code_once(cache, monkeypatch):
    monkeypatch.setenv("IRTSPEC_CACHE", str(cache / "Jo's files"))
    said = []
    assert build("a", said.append).path != build("b", said.append).path
    assert sum("own code" in message for message in said) == 1


def test_the_header_is_made_again_if_its_primer_is_deleted(cache):
    build("a", print)
    (primer,) = cache.glob("*/precompiled/*/primer.hpp")
    primer.unlink()
    said = []
    build("b", said.append)
    assert any("own code" in message for message in said)
    assert "--name=primer_grm" in primer.read_text()
