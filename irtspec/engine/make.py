"""Driving CmdStan's makefile, from the C++ that stanc wrote to an executable."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from irtspec.engine.cache import FREE_SOME_SPACE, Say, content_key, publish, workspace
from irtspec.engine.run_tool import run_tool
from irtspec.engine.toolchain import EXE, Toolchain
from irtspec.errors import ToolchainError

_CLANG_FLAGS = (
    "-DNDEBUG",
    "-fno-math-errno",
    "-fpch-instantiate-templates",
    # Restoring a cache from an archive changes the headers' dates, but not the headers.
    "-Xclang -fno-pch-timestamp",
    # Half the usual inlining shortens a compile, and adds up to 5% to a gradient.
    "-mllvm -inline-threshold=120",
    "-mllvm -inlinehint-threshold=120",
    "-w",
)
# The compiler chases pointers through a gigabyte, which is quicker in huge pages.
_HUGE_PAGES = f"glibc.malloc.hugetlb=1:glibc.malloc.top_pad={2**26}"
_AVX2 = {"avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe", "xsave"}
_AVX512 = {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}
_LEVELS = {"x86-64-v4": _AVX2 | _AVX512, "x86-64-v3": _AVX2}
_SHARED_VARIABLES = ("PRECOMPILED_MODEL_HEADER", "CMDSTAN_MAIN_O")
# Little time is spent in `main`, and optimising it fully would double the first wait.
_ALONGSIDE = ("--jobs=2", "--eval=%/main.o: O=1")
# make reads every variable as a setting, so the managed toolchain inherits only these.
_INHERITED = ("HOME", "SDKROOT", "DEVELOPER_DIR", "OS", "SYSTEMROOT", "COMSPEC", "PATHEXT")
# A make that started us passes its own options on in these.
_OUTER_MAKE = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")
_PLAIN_PATH = re.compile(r"[\w./+~@-]+")
_LINES_SHOWN = 20


def settings(tools: Toolchain) -> list[str]:
    """The arguments that make gets for every target."""
    if not tools.managed:
        chosen_by_user = "CXX" in os.environ or tools.compiler.parent != tools.cmdstan.parent
        return [] if chosen_by_user else [f"CXX={tools.compiler}"]
    # make runs in PREFIX/bin/cmdstan. Relative paths keep any space in the prefix from it.
    arguments = [f"CXX={tools.compiler.name}", "TBB_INC=../../include", "TBB_LIB=../../lib"]
    # The package's objects are current, whatever dates unpacking gave to their sources.
    arguments += [f"--old-file=src/cmdstan/main.{suffix}" for suffix in "od"]
    compiling: list[str] = []
    linking: list[str] = []
    if _uses_clang(tools):
        libraries = shlex.quote(str(_prefix(tools) / "lib"))
        arguments.append(f"LDFLAGS_TBB_RPATH=-Wl,-rpath,{libraries}")
        compiling += _CLANG_FLAGS
        if level := instruction_set():
            compiling.append(f"-march={level}")
            if library := _vector_maths():
                compiling.append("-fveclib=libmvec")
                # Its own symbols come from the system's glibc, which is newer than the linker's.
                linking += [shlex.quote(str(library)), "-Wl,--allow-shlib-undefined"]
    if sys.platform == "linux":
        linking.append("-s")
    return [
        *arguments,
        f"CXXFLAGS_OPTIM={' '.join(compiling)}",
        f"LDFLAGS_OPTIM={' '.join(linking)}",
    ]


@cache
def _vector_maths() -> Path | None:
    """glibc's exp and log for several numbers at once. They lie beside its libc."""
    libc = re.search(
        r"(/.*)/libc[.-][^/\n]*so", Path("/proc/self/maps").read_text("utf-8", "replace")
    )
    return next(Path(libc[1]).glob("libmvec.so.1"), None) if libc else None


@cache
def instruction_set() -> str | None:
    """The highest x86-64 level with wide vectors that this processor has, on Linux.

    Levels, unlike `-march=native`, let the unlike machines of a cluster share a cache.
    """
    if sys.platform != "linux":
        return None
    features = set(Path("/proc/cpuinfo").read_text("utf-8").partition("\n\n")[0].split())
    return next((level for level, needs in _LEVELS.items() if needs <= features), None)


def shared_files(tools: Toolchain) -> list[Path]:
    """What the managed toolchain compiles once for all programs: Stan's headers, and with wide
    vectors CmdStan's `main`, because Eigen then aligns and frees memory differently."""
    if not _uses_clang(tools):
        return []
    folder = _prefix(tools) / "precompiled" / content_key(*settings(tools))
    return [folder / "header.hpp.gch", *[folder / "main.o"] * bool(instruction_set())]


def make_executable(tools: Toolchain, cpp: Path, primer: Callable[[Path], str], say: Say) -> Path:
    """Compile and link stanc's output, and return the executable, which is beside it.

    `primer` gives the C++ that is precompiled with Stan's headers, working in a given folder.
    """
    executable = cpp.with_suffix(EXE)
    with _folder_for_make(tools, cpp.parent) as folder:
        # Without a .stan file beside it, make skips its passes to list the headers used.
        shutil.copyfile(cpp, folder / "program.hpp")
        stem = _from_cmdstan(tools, folder / "program")
        with _shared(tools, stem, primer, say) as arguments:
            say("Compiling the Stan program.")
            _make(tools, folder, [*arguments, f"{stem}{EXE}"])
        shutil.move(folder / f"program{EXE}", executable)
    return executable


@contextmanager
def _shared(
    tools: Toolchain, stem: str, primer: Callable[[Path], str], say: Say
) -> Iterator[list[str]]:
    """make's arguments for the shared files. The first program makes them alongside itself."""
    files = shared_files(tools)
    # clang checks that a header's sources are still there, so the primer stays beside it.
    sources = [header.with_name("primer.hpp") for header in files[:1]]
    if not all(file.is_file() for file in files + sources):
        with workspace("shared", say, "preparing Stan's own code") as work:
            if not all(file.is_file() for file in files + sources):
                say("Preparing Stan's own code, once.")
                (work / "primer.hpp").write_text(primer(work), encoding="utf-8")
                publish(work / "primer.hpp", sources[0])
                drafts = [_from_cmdstan(tools, work / file.name) for file in files]
                after_header = f"--eval={stem}.o: {drafts[0]}"
                included = f"-include {_from_cmdstan(tools, sources[0])}"
                primed = f"--eval={drafts[0]}: override CPPFLAGS += {included}"
                yield [*_naming(drafts), *_ALONGSIDE, after_header, primed, *drafts]
                for file in files:
                    publish(work / file.name, file)
                return
    paths = [_from_cmdstan(tools, file) for file in files]
    yield [*_naming(paths), *(f"--old-file={path}" for path in paths)]


def _naming(paths: list[str]) -> list[str]:
    return [f"{name}={path}" for name, path in zip(_SHARED_VARIABLES, paths, strict=False)]


def _prefix(tools: Toolchain) -> Path:
    return tools.cmdstan.parents[1]


def _uses_clang(tools: Toolchain) -> bool:
    return tools.managed and "clang" in tools.compiler.name


def _from_cmdstan(tools: Toolchain, path: Path) -> str:
    try:
        return Path(os.path.relpath(path.resolve(), tools.cmdstan.resolve())).as_posix()
    except ValueError:  # On another Windows drive.
        return path.as_posix()


@contextmanager
def _folder_for_make(tools: Toolchain, preferred: Path) -> Iterator[Path]:
    """A folder whose path make can take: it has no quoting for spaces and the like."""
    if _PLAIN_PATH.fullmatch(_from_cmdstan(tools, preferred)):
        yield preferred
        return
    with TemporaryDirectory(prefix="irtspec-") as temporary:
        if not _PLAIN_PATH.fullmatch(_from_cmdstan(tools, Path(temporary)).replace(":/", "/")):
            raise ToolchainError(
                f"CmdStan cannot build in {preferred} or {temporary}. Set IRTSPEC_CACHE to a "
                "folder whose path has no spaces or punctuation."
            )
        yield Path(temporary)


def _environment(tools: Toolchain, temporary: Path) -> dict[str, str]:
    if tools.managed:
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        folders = [tools.compiler.parent, os.environ.get("PATH", ""), os.defpath]
        if sys.platform == "win32":
            folders.insert(1, _prefix(tools) / "usr/bin")
        environment["PATH"] = os.pathsep.join(str(folder) for folder in folders if folder)
        environment["GLIBC_TUNABLES"] = _HUGE_PAGES
    else:
        environment = {k: v for k, v in tools.environment().items() if k not in _OUTER_MAKE}
    # The compiler's temporary files go with the workspace, and its messages are in English.
    return environment | dict.fromkeys(("TMPDIR", "TMP"), str(temporary)) | {"LC_ALL": "C"}


def _make(tools: Toolchain, temporary: Path, arguments: list[str]) -> None:
    command = [str(tools.make), "--silent", *settings(tools), *arguments]
    outcome = run_tool(command, _environment(tools, temporary), tools.cmdstan)
    if not outcome.succeeded:
        ending = "\n".join(line[:300] for line in outcome.output.splitlines()[-_LINES_SHOWN:])
        raise ToolchainError(
            f"The CmdStan in {tools.cmdstan} could not build the program:\n{ending}\n"
            + _remedy(tools, outcome.output)
        )


def _remedy(tools: Toolchain, output: str) -> str:
    if re.search("No space left|quota exceeded", output):
        return FREE_SOME_SPACE
    if re.search("Killed|out of memory", output):
        return "The compiler was stopped, most likely for want of memory: it needs up to 4 GB."
    if not tools.managed:
        return "Mend that CmdStan, or set IRTSPEC_TOOLCHAIN=managed to let irtspec install its own."
    if sys.platform == "darwin":
        return "Run `xcode-select --install` for Apple's system headers, then `irtspec doctor`."
    return f"If `irtspec doctor` cannot repair this, delete {_prefix(tools)} to install afresh."
