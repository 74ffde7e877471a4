"""Wall time and peak memory of whole commands, with their Stan programs already compiled.

Each is the median, by time, of three runs.

python benchmarks/commands.py
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import irtspec as irt
from irtspec.engine.build import build

SPECS = Path(__file__).parents[1] / "specs"
STRUCTURED = "3pl + group(program) + testlet(t_index)"
SIMULATIONS = {
    "2pl": ("2pl", 2000, 30),
    "grm": ("grm", 2000, 36),
} | {
    f"{family}-{persons}": (family, persons, 40)
    for family, most in {"rasch": 1_000_000, "2pl": 100_000}.items()
    for persons in (1000, 10_000, 100_000, 1_000_000)
    if persons <= most
}
COMMANDS = {
    f"`compile`, `{STRUCTURED}`": ["compile", STRUCTURED],
    "`compile`, a file": ["compile", str(SPECS / "exam.irt")],
    "`fit`, LSAT": ["fit", str(SPECS / "lsat.irt"), "--seed", "1"],
    **{
        f"`fit`, `{formula}`, {persons:,} x {items}": [
            *("fit", f"{name}/spec.irt", "--seed", "1", "--out", f"{name}-fit")
        ]
        for name, (formula, persons, items) in SIMULATIONS.items()
    },
    "`check`, that `grm`": ["check", "grm-fit"],
    "`report`, that `grm`": ["report", "grm-fit"],
}


def resident_bytes(process):
    """Of the command and its chains together."""
    try:
        return sum(each.memory_info().rss for each in (process, *process.children()))
    except psutil.NoSuchProcess:
        return 0


def measure(arguments):
    started, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "irtspec", *arguments]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, resident_bytes(process))
        time.sleep(min(0.2, (time.perf_counter() - started) / 50))
    if process.returncode:
        raise SystemExit(f"{arguments} ended with status {process.returncode}")
    return time.perf_counter() - started, peak / 2**20


def main():
    print("| Command | Seconds | Peak memory (MB) |\n|---|--:|--:|")
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, (formula, persons, items) in SIMULATIONS.items():
            irt.simulate(formula, persons, items, seed=1).save(name)
            build(irt.compile(formula), lambda message: None)
        for name, arguments in COMMANDS.items():
            seconds, peak = sorted(measure(arguments) for _ in range(3))[1]
            print(f"| {name} | {seconds:.3g} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
