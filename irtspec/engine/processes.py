"""Running Stan processes side by side, so that none outlives an interruption."""

import os
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from irtspec.engine.waiting import Waiting

# glibc otherwise returns each gradient's memory to the system and takes it back again.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


@dataclass(frozen=True)
class Finished:
    status: int
    last_lines: str
    cpu_seconds: float


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _reap(process: "subprocess.Popen[str]", started: float) -> float:
    if sys.platform == "win32":
        process.wait()
        return time.perf_counter() - started
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime


def run_all(
    commands: Sequence[Sequence[str]],
    environment: Mapping[str, str],
    folder: Path,
    on_line: Callable[[int, str], None] = lambda number, line: None,
) -> list[Finished]:
    """As many at once as there are cores.

    Output comes through a pipe, so even if this process is killed, each child ends the next time
    that it prints.
    """
    running: list[subprocess.Popen[str]] = []
    lock, stopped = threading.Lock(), threading.Event()

    killed: list[Finished] = []

    def stop() -> None:
        with lock:
            stopped.set()
            for process in running:
                process.kill()

    def run(number: int) -> Finished:
        started = time.perf_counter()
        with lock:
            if stopped.is_set():
                return Finished(-1, "", 0.0)
            process = subprocess.Popen(
                commands[number],
                cwd=folder,
                env={**environment, **ALLOCATOR},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            )
            running.append(process)
        last: deque[str] = deque(maxlen=6)
        with process:
            for line in process.stdout or ():
                on_line(number, line)
                if line.strip() and not line.startswith("Iteration"):
                    last.append(line)
            seconds = _reap(process, started)
        if process.returncode < 0 and not stopped.is_set():
            stop()  # one lost chain spoils them all
            killed.append(Finished(process.returncode, "", seconds))
        return Finished(process.returncode, "".join(last).strip(), seconds)

    with Waiting() as waiting, ThreadPoolExecutor(usable_cores()) as pool:
        try:
            futures = [pool.submit(run, number) for number in range(len(commands))]
            for future in waiting.completed(futures):
                future.result()  # An error in one stops the rest.
        except BaseException:
            stop()
            raise
    return killed[:1] * len(commands) or [future.result() for future in futures]
