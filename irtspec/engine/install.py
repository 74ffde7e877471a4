"""Installing conda-forge's CmdStan, with its own compiler and make, into the cache."""

import hashlib
import json
import os
import shutil
import sys
from pathlib import Path

from irtspec.engine.cache import FREE_SOME_SPACE, Say, cache_folder, publish, workspace
from irtspec.errors import ToolchainError

CMDSTAN_VERSION = "2.39"
# On Linux cmdstan brings gcc, whose headers clang uses; clang compiles a model much sooner.
_PACKAGES = [f"cmdstan={CMDSTAN_VERSION}"] + (
    ["clangxx>=19,<24"] if sys.platform == "linux" else []
)
_GIGABYTES_NEEDED = 2
# Written last, so a prefix without it is an interrupted install.
_RECEIPT = "irtspec-receipt.txt"


def managed_prefix() -> Path:
    """Where irtspec's own toolchain is, or will be."""
    return cache_folder() / f"cmdstan-{CMDSTAN_VERSION}"


def receipt() -> str | None:
    """The place and packages of a finished install; None if there is none."""
    prefix = managed_prefix()
    try:
        text = (prefix / _RECEIPT).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return None
    # A conda prefix has its own path written into it, so one that was moved does not count.
    return text if text.startswith(f"{prefix.as_uri()}\n") else None


def install(say: Say, *, replacing: str | None = None) -> str:
    """Install the toolchain and return its receipt; `replacing` is that of a damaged install."""
    prefix = managed_prefix()
    _refuse_unusable_path(prefix)
    with workspace(prefix.name, say, "installing Stan") as work:
        finished = receipt()
        if finished is not None and finished != replacing:
            return finished
        (prefix / _RECEIPT).unlink(missing_ok=True)
        shutil.rmtree(prefix, ignore_errors=True)
        _require_space(work)
        try:
            packages = _fetch_in_thread(prefix, work, say)
        except BaseException:
            shutil.rmtree(prefix, ignore_errors=True)
            raise
        text = "\n".join([prefix.as_uri(), *packages, ""])
        (work / _RECEIPT).write_text(text, encoding="utf-8")
        publish(work / _RECEIPT, prefix / _RECEIPT)
        return text


def is_intact() -> bool:
    """Whether every installed file still has the checksum that its package gave it."""
    prefix = managed_prefix()
    try:
        records = [json.loads(path.read_bytes()) for path in prefix.glob("conda-meta/*.json")]
        files = [file for record in records for file in record["paths_data"]["paths"]]
        return bool(files) and all(_matches(prefix / file["_path"], file) for file in files)
    except (OSError, ValueError, KeyError):
        return False


def _matches(path: Path, record: dict[str, str]) -> bool:
    if record["path_type"] != "hardlink":
        return os.path.lexists(path)
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    return checksum == record.get("sha256_in_prefix", record.get("sha256", checksum))


def _refuse_unusable_path(prefix: Path) -> None:
    # The linker's search path splits at commas and colons, and expands dollars.
    for character in f",${os.pathsep}":
        if character in str(prefix):
            raise ToolchainError(
                f"A C++ compiler cannot work in {prefix}, because of the {character!r}. "
                "Set IRTSPEC_CACHE to a folder without one in its path."
            )


def _require_space(folder: Path) -> None:
    free = shutil.disk_usage(folder).free / 1e9
    if free < _GIGABYTES_NEEDED:
        raise ToolchainError(
            f"Installing Stan needs {_GIGABYTES_NEEDED} GB in {cache_folder()}, "
            f"and {free:.1f} GB are free. {FREE_SOME_SPACE}"
        )


def _fetch_in_thread(prefix: Path, downloads: Path, say: Say) -> list[str]:
    """Run `_fetch` on an event loop of its own, since a notebook's thread already has one."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    from irtspec.engine.waiting import Waiting

    say(
        f"Installing CmdStan {CMDSTAN_VERSION} and a C++ compiler from conda-forge, once: "
        f"about 360 MB to download and {_GIGABYTES_NEEDED} GB on disk, in {prefix}"
    )
    loop = asyncio.new_event_loop()
    task = loop.create_task(_fetch(prefix, downloads))
    try:
        with Waiting() as waiting, ThreadPoolExecutor(1) as thread:
            try:
                (fetched,) = waiting.completed([thread.submit(loop.run_until_complete, task)])
                return fetched.result()
            finally:
                loop.call_soon_threadsafe(task.cancel)  # Stops the download after Ctrl-C.
    except Exception as error:  # rattler's errors have no base class of their own.
        raise ToolchainError(_explain(error)) from error
    finally:
        loop.close()


async def _fetch(prefix: Path, downloads: Path) -> list[str]:
    import rattler

    client = rattler.Client.default_client()
    records = await rattler.solve(
        [os.environ.get("IRTSPEC_CHANNEL") or "conda-forge"],
        _PACKAGES,
        gateway=rattler.Gateway(cache_dir=downloads / "index", client=client),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    # Files are hard links to the unpacked downloads. Were those kept, or shared with other
    # programs, reinstalling would link a damaged file again.
    await rattler.install(
        records,
        prefix,
        cache_dir=downloads / "packages",
        client=client,
        show_progress=sys.stderr is not None and sys.stderr.isatty(),
    )
    return sorted(f"{each.name.normalized} {each.version} {each.build}" for each in records)


def _explain(error: Exception) -> str:
    from rattler.exceptions import SolverError

    if "No space left" in str(error) or "quota exceeded" in str(error):
        remedy = FREE_SOME_SPACE
    elif isinstance(error, SolverError):
        remedy = "The channel has no CmdStan for this system: build one and set CMDSTAN to it."
    else:
        remedy = (
            "Check the network and try again. Behind a firewall, set HTTPS_PROXY, or set "
            "IRTSPEC_CHANNEL to a mirror of conda-forge. Offline, set CMDSTAN to a built CmdStan."
        )
    return f"Could not install Stan: {str(error).strip()}\n{remedy}"
