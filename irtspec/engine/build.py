"""From Stan source to an executable, through a cache keyed by content."""

import os
import sys
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from irtspec.codegen import printer
from irtspec.codegen.lower import lower
from irtspec.codegen.plan import plan
from irtspec.engine.cache import (
    FREE_SOME_SPACE,
    Say,
    cache_folder,
    content_key,
    explained_disk_errors,
    publish,
    workspace,
)
from irtspec.engine.make import make_executable, settings
from irtspec.engine.run_tool import run_tool
from irtspec.engine.toolchain import EXE, Toolchain, toolchain
from irtspec.errors import ToolchainError
from irtspec.model.resolve import resolve
from irtspec.model.typical import typical_design
from irtspec.spec.parser import parse

_PRIMERS = ("3pl", "grm")


@dataclass(frozen=True)
class Executable:
    """A compiled Stan program, and the whole environment in which to run it."""

    path: Path
    environment: dict[str, str] = field(repr=False)
    seconds: float  # Spent compiling: 0.0 if it came from the cache.
    stan_version: str


def build(source: str, say: Say, *, optimise: bool = False) -> Executable:
    """The executable for a Stan program, compiled unless cached. `optimise` is stanc's --O1."""
    tools = toolchain(say)
    flags = ["--O1"] if optimise else []
    key = content_key(source, tools.identity, *flags, *settings(tools))
    entry = programs_folder() / f"{key}{EXE}"
    seconds = 0.0
    if not _is_program(entry):
        with workspace(key, say, "compiling the same program") as work:
            if not _is_program(entry):
                started = time.perf_counter()
                publish(compile_program(tools, source, flags, work, say), entry)
                seconds = time.perf_counter() - started
    return Executable(entry, tools.environment(), seconds, tools.version)


def compile_program(tools: Toolchain, source: str, flags: list[str], work: Path, say: Say) -> Path:
    """Compile a program in the folder `work`, whatever the cache holds."""
    _translate(tools, source, work, flags)
    executable = make_executable(tools, work / "model.hpp", partial(_primer, tools), say)
    if not _is_program(executable):
        raise ToolchainError(
            f"Programs may not run from {cache_folder()}. Set IRTSPEC_CACHE to a folder on a disk "
            "that is not mounted noexec."
        )
    return executable


def _primer(tools: Toolchain, folder: Path) -> str:
    """The C++ of a few ordinary models, without their entry points.

    Programs share most of Stan's templates, and need not instantiate those that these have.
    """
    parts = []
    for formula in _PRIMERS:
        spec = parse(formula)
        source = printer.program(lower(plan(resolve(spec, typical_design(spec)))))
        _translate(tools, source, folder, [f"--name=primer_{formula}"])
        parts.append((folder / "model.hpp").read_text("utf-8").partition("using stan_model")[0])
    return "".join(parts)


def _say_on_stderr(message: str) -> None:
    print(message, file=sys.stderr)


def check(source: str, say: Say = _say_on_stderr) -> str:
    """stanc's warnings about a program, empty if it has none. Its errors are raised."""
    tools = toolchain(say)
    with explained_disk_errors(), TemporaryDirectory(prefix="irtspec-") as folder:
        return _translate(tools, source, Path(folder), [])


def programs_folder() -> Path:
    """Where the compiled programs are, one file each."""
    return cache_folder() / "programs"


def _is_program(entry: Path) -> bool:
    return os.access(entry, os.X_OK) and entry.stat().st_size > 0


def _translate(tools: Toolchain, source: str, folder: Path, flags: list[str]) -> str:
    """Write model.hpp in `folder` and return stanc's warnings."""
    (folder / "model.stan").write_text(source, encoding="utf-8")
    outcome = run_tool([tools.stanc, *flags, "model.stan"], tools.environment(), folder)
    if outcome.succeeded:
        return outcome.output
    if "model.stan" in outcome.output:
        raise ToolchainError(f"Stan {tools.version} rejects the program:\n{outcome.output}")
    remedy = FREE_SOME_SPACE if "No space left" in outcome.output else "Run `irtspec doctor`."
    raise ToolchainError(f"{tools.stanc} failed: {outcome.output}\n{remedy}")
