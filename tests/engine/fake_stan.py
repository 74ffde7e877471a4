"""Stand-ins for CmdStan and conda-forge, on which the real make and rattler run in moments."""

import hashlib
import io
import json
import os
import tarfile
from pathlib import Path

import pytest

from irtspec.engine.build import build
from irtspec.engine.doctor import TRIAL_PROGRAM
from irtspec.engine.toolchain import Toolchain, toolchain

SETTINGS = ("CMDSTAN", "CONDA_PREFIX", "CXX", "MAKE", "IRTSPEC_TOOLCHAIN", "IRTSPEC_CHANNEL")

# A fake program is a shell script. Compiling copies it, after running the script `hook` if any.
MAKEFILE = """\
CMDSTAN_VERSION := {version}
%.gch:
\techo header > $@
%/main.o:
\techo main > $@
%: %.hpp $(PRECOMPILED_MODEL_HEADER)
\techo $@ >> compiled.log
\ttest ! -f hook || sh hook $@
\ttest -z "$(PRECOMPILED_MODEL_HEADER)" || grep -q header $(PRECOMPILED_MODEL_HEADER)
\tcp $< $@ && chmod +x $@
"""
STANC = """\
#!/bin/sh
cat > model.hpp <<END
#!/bin/sh
case "\\$1" in optimize) echo 0,3 > mode.csv;; *) echo built with $*;; esac
END
"""
COMPILER = "#!/bin/sh\necho fake compiler 1.0\n"


def cmdstan_files(version: str = "2.39.0") -> dict[str, str]:
    return {
        "makefile": MAKEFILE.format(version=version),
        "bin/stanc": STANC,
        "src/cmdstan/main.o": "object",
    }


def write_script(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def users_cmdstan(folder: Path, version: str = "2.39.0") -> Path:
    for name, text in cmdstan_files(version).items():
        write_script(folder / name, text)
    write_script(folder / "make/local", f"CXX = {write_script(folder / 'c++', COMPILER)}\n")
    return folder


def real_toolchain() -> Toolchain:
    """The default cache's own toolchain, ready to compile."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IRTSPEC_TOOLCHAIN", "managed")
        tools = toolchain(print)
        build(TRIAL_PROGRAM, print)
    return tools


def new_machine(folder: Path, patch: pytest.MonkeyPatch, make: Path) -> Path:
    """Set up a user with no CmdStan, whose conda-forge is a local fake; return their cache."""
    for name in SETTINGS:
        patch.delenv(name, raising=False)
    write_script(folder / "path/make", f'#!/bin/sh\nexec "{make}" "$@"\n')
    patch.setenv("PATH", f"{folder / 'path'}{os.pathsep}{os.defpath}")
    patch.setenv("HOME", str(folder / "home"))
    patch.setenv("IRTSPEC_CACHE", str(folder / "cache"))
    cmdstan = {f"bin/cmdstan/{name}": text for name, text in cmdstan_files().items()}
    tools = {"bin/fake-clang++": COMPILER, "bin/make": (folder / "path/make").read_text()}
    noarch = folder / "channel/noarch"
    noarch.mkdir(parents=True)
    packages = dict(
        [_package(noarch, "cmdstan", "2.39.0", cmdstan), _package(noarch, "clangxx", "23", tools)]
    )
    (noarch / "repodata.json").write_text(json.dumps({"packages": packages}))
    patch.setenv("IRTSPEC_CHANNEL", noarch.parent.as_uri())
    return folder / "cache"


def _package(folder: Path, name: str, version: str, files: dict[str, str]) -> tuple[str, dict]:
    index = {"name": name, "version": version, "build": "0", "build_number": 0, "subdir": "noarch"}
    paths = [
        {
            "_path": path,
            "path_type": "hardlink",
            "sha256": hashlib.sha256(text.encode()).hexdigest(),
            "size_in_bytes": len(text),
        }
        for path, text in files.items()
    ]
    info = {
        "info/index.json": json.dumps(index),
        "info/paths.json": json.dumps({"paths": paths, "paths_version": 1}),
    }
    file_name = f"{name}-{version}-0.tar.bz2"
    with tarfile.open(folder / file_name, "w:bz2") as archive:
        for path, text in (files | info).items():
            member = tarfile.TarInfo(path)
            member.size, member.mode = len(text), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return file_name, index
