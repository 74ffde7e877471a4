"""Showing, testing and repairing the toolchain and the compile cache."""

import os
import platform
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from irtspec.engine.build import compile_program, programs_folder
from irtspec.engine.cache import (
    Say,
    cache_folder,
    clear_abandoned_work,
    explained_disk_errors,
    workspace,
)
from irtspec.engine.install import install, is_intact, receipt
from irtspec.engine.make import shared_files
from irtspec.engine.run_tool import run_tool
from irtspec.engine.toolchain import Toolchain, Unsuitable, toolchain, users_toolchains
from irtspec.errors import ToolchainError

TRIAL_PROGRAM = """\
parameters {
  real x;
}
model {
  x ~ normal(3, 1);
}
"""
_TRIAL_MODE = 3.0


def doctor(say: Say) -> bool:
    """Report on the toolchain, test it and mend what can be mended; True if it then works."""
    say(f"irtspec {version('irtspec')}, Python {platform.python_version()}, {platform.platform()}")
    try:
        with explained_disk_errors():
            tools = toolchain(say)
            _describe(tools, say)
            clear_abandoned_work()
            try:
                _trial(tools, say)
            except ToolchainError:
                if not tools.managed:
                    raise
                say("The trial failed; checking the installed files.")
                tools = _repair(tools, say)
                _trial(tools, say)
            _remove_broken_programs(tools, say)
            _describe_cache(say)
    except ToolchainError as failure:
        say(f"Stan does not work. {failure}")
        return False
    say("Stan works.")
    return True


def _describe(tools: Toolchain, say: Say) -> None:
    for candidate in users_toolchains():
        if not isinstance(candidate, Unsuitable):
            break
        say(str(candidate))
    owner = "installed by irtspec" if tools.managed else "your own"
    banner = run_tool([tools.compiler, "--version"], tools.environment()).output.partition("\n")[0]
    say(f"CmdStan:  {tools.version}, {owner}, in {tools.cmdstan}")
    say(f"Compiler: {tools.compiler}, {banner.partition(' (http')[0]}")
    say(f"Make:     {tools.make}")


def _describe_cache(say: Say) -> None:
    programs = _size(programs_folder()) / 1e6
    say(f"Cache:    {cache_folder()}, {_size(cache_folder()) / 1e6:,.0f} MB")
    say(f"Programs: {len(list(programs_folder().glob('*')))} compiled, {programs:,.0f} MB")


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # Another process may be compiling.
                total += Path(parent, name).lstat().st_size
    return total


def _trial(tools: Toolchain, say: Say) -> None:
    """Build a program afresh, never from the cache, and have it find a known mode."""
    with workspace("trial", say, "testing Stan") as work:
        program = compile_program(tools, TRIAL_PROGRAM, [], work, say)
        outcome = run_tool(
            [program, "optimize", "output", "file=mode.csv"], tools.environment(), work
        )
        if not outcome.succeeded:
            raise ToolchainError(f"A program was built, but does not run:\n{outcome.output}")
        rows = [row for row in (work / "mode.csv").read_text().splitlines() if row[:1] != "#"]
        mode = float(rows[-1].rpartition(",")[2])
    if not abs(mode - _TRIAL_MODE) < 1e-3:
        raise ToolchainError(f"A program found the mode {mode} in place of {_TRIAL_MODE}.")
    say("Trial:    a small program was built, ran and gave the right answer")


def _repair(tools: Toolchain, say: Say) -> Toolchain:
    # Reinstalling needs the network, so it waits for proof that the fault is in the packages.
    if is_intact():
        say("The installed files are whole; compiling Stan's own code again.")
        for file in shared_files(tools):
            file.unlink(missing_ok=True)
    else:
        say("Some installed files are damaged or missing.")
        install(say, replacing=receipt())
    return toolchain(say)


def _remove_broken_programs(tools: Toolchain, say: Say) -> None:
    for program in sorted(programs_folder().glob("*")):
        if not run_tool([program, "info"], tools.environment()).succeeded:
            program.unlink(missing_ok=True)
            say(f"Removed {program}, which does not run; it will be compiled again when needed.")
