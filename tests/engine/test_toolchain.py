import asyncio
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from irtspec.engine.install import is_intact, managed_prefix, receipt
from irtspec.engine.toolchain import toolchain
from irtspec.errors import ToolchainError
from tests.engine.fake_stan import new_machine, real_toolchain, users_cmdstan, write_script

FIND = "from irtspec.engine.toolchain import toolchain; toolchain(print)"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    return new_machine(tmp_path, monkeypatch, real_toolchain().make)


def test_first_use_says_what_it_installs_and_later_uses_are_silent(cache):
    said = []
    tools = toolchain(said.append)
    assert (tools.managed, tools.version) == (True, "2.39.0")
    assert tools.stanc.is_relative_to(cache)
    assert toolchain(said.append) == tools
    [message] = said
    assert all(part in message for part in ("conda-forge", "MB", str(cache)))
    assert not list(cache.glob("work/*"))


def test_finding_an_installed_toolchain_imports_nothing_slow():
    toolchain(print)
    slow = {"rattler", "cmdstanpy", "pandas", "numpy", "filelock", "asyncio"}
    script = f"{FIND}; import sys, irtspec.engine.build; print({slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_installs_while_an_event_loop_runs():
    async def notebook_cell():
        return toolchain(print)

    assert asyncio.run(notebook_cell()).managed


def test_two_at_once_install_once():
    said = []
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(toolchain, [said.append] * 2)
    assert first == second
    assert sum("Installing" in message for message in said) == 1


def test_an_interrupted_install_starts_again():
    write_script(managed_prefix() / "bin/cmdstan/bin/stanc", "half of a fi")
    toolchain(print)
    assert is_intact()


def test_a_toolchain_that_lost_its_compiler_is_reinstalled():
    toolchain(print).compiler.unlink()
    said = []
    assert toolchain(said.append).compiler.exists()
    assert "damaged" in said[0]


def test_a_moved_cache_is_reinstalled(cache, monkeypatch):
    before = toolchain(print)
    monkeypatch.setenv("IRTSPEC_CACHE", str(cache.rename(cache.with_name("moved"))))
    assert receipt() is None
    assert toolchain(print).identity != before.identity


@pytest.fixture
def server(monkeypatch):
    """The channel's port, which refuses connections until it listens, and never answers."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        port.settimeout(30)
        monkeypatch.setenv("IRTSPEC_CHANNEL", f"http://127.0.0.1:{port.getsockname()[1]}/channel")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield port


def test_no_network_says_what_to_do(server):
    with pytest.raises(ToolchainError, match="Check the network"):
        toolchain(print)
    assert not managed_prefix().exists()


def test_ctrl_c_ends_a_stalled_download(server, cache):
    server.listen()
    with (
        subprocess.Popen([sys.executable, "-c", FIND], stderr=subprocess.PIPE) as process,
        server.accept()[0],
    ):
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=30)[1]
    assert errors.endswith(b"KeyboardInterrupt\n")
    assert receipt() is None
    assert not list(cache.glob("work/*"))


def test_a_channel_without_cmdstan_says_what_to_do(tmp_path):
    (tmp_path / "channel/noarch/repodata.json").write_text('{"packages": {}}')
    with pytest.raises(ToolchainError, match="no CmdStan for this system"):
        toolchain(print)


def test_a_small_disk_is_refused_before_downloading(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5e8))
    with pytest.raises(ToolchainError, match=r"0\.5 GB are free\. Free some space"):
        toolchain(print)


@pytest.mark.parametrize("place", ["file/cache", "a,b", "a:b", "a$b"])
def test_an_unusable_cache_says_what_to_do(place, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("IRTSPEC_CACHE", str(tmp_path / place))
    with pytest.raises(ToolchainError, match="Set IRTSPEC_CACHE"):
        toolchain(print)


def test_the_users_cmdstans_come_first_in_order(tmp_path, monkeypatch, cache):
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    in_conda = users_cmdstan(tmp_path / "conda/bin/cmdstan")
    assert toolchain(print).cmdstan == in_conda

    users_cmdstan(tmp_path / "home/.cmdstan/cmdstan-2.37.0", "2.37.0")
    newest = users_cmdstan(tmp_path / "home/.cmdstan/cmdstan-2.100.0", "2.100.0")
    assert toolchain(print).cmdstan == newest

    chosen = users_cmdstan(tmp_path / "chosen", "2.37.0")
    monkeypatch.setenv("CMDSTAN", str(chosen))
    tools = toolchain(print)
    assert (tools.cmdstan, tools.version, tools.managed) == (chosen, "2.37.0", False)
    assert not cache.exists()

    monkeypatch.setenv("IRTSPEC_TOOLCHAIN", "managed")
    assert toolchain(print).managed


@pytest.mark.parametrize(
    ("file", "text", "reason"),
    [
        ("makefile", "CMDSTAN_VERSION := 2.36.0", "needs 2.37 or later"),
        ("makefile", None, "no CmdStan makefile"),
        ("bin/stanc", None, "not built"),
        ("src/cmdstan/main.o", None, "not built"),
        ("c++", None, "c++ is missing"),
        ("c++", "#!/bin/sh\nexit 1", "does not run"),
    ],
)
def test_an_unsuitable_cmdstan_is_passed_over(file, text, reason, tmp_path, monkeypatch):
    folder = users_cmdstan(tmp_path / "theirs")
    monkeypatch.setenv("CMDSTAN", str(folder))
    if text is None:
        (folder / file).unlink()
    else:
        (folder / file).write_text(text)
    said = []
    assert toolchain(said.append).managed
    assert reason in said[0]
