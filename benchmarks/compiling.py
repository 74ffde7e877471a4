"""Seconds to compile new programs, once Stan's own code is prepared."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import irtspec as irt
from irtspec.engine.build import build, compile_program
from irtspec.engine.doctor import TRIAL_PROGRAM
from irtspec.engine.toolchain import toolchain

FORMULAS = ("rasch", "2pl", "3pl", "grm", "gpcm", "nrm", "3pl + group(program) + testlet(t_index)")


def main():
    build(TRIAL_PROGRAM, lambda message: None)
    print("| Model | Seconds |\n|---|--:|")
    for formula in FORMULAS:
        source = irt.compile(formula)
        with TemporaryDirectory() as folder:
            started = time.perf_counter()
            compile_program(toolchain(print), source, [], Path(folder), lambda message: None)
            print(f"| `{formula}` | {time.perf_counter() - started:.0f} |", flush=True)


if __name__ == "__main__":
    main()
