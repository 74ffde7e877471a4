"""CmdStan's methods, on one compiled program in one scratch folder.

cmdstanpy cannot set a process's environment or end queued chains, so the processes are ours.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from irtspec.codegen.lower import KICK
from irtspec.engine.build import Executable
from irtspec.engine.output import Output
from irtspec.engine.processes import Finished, run_all
from irtspec.engine.progress import Progress
from irtspec.errors import SamplingError
from irtspec.model.responses import Floats

Values = Mapping[str, Any]
# A Cholesky factor that is read back must have rows of length 1 to within 1e-8.
_DIGITS = "sig_figs=11"
FULL_DEPTH = 10


@dataclass(frozen=True)
class Chain:
    """Where a chain stands, and how it moves."""

    point: Values
    step_size: float
    metric: Floats | None
    """The inverse mass matrix, or its diagonal. None is the identity."""
    max_depth: int = FULL_DEPTH
    """How many times a trajectory may double."""
    kick: float = 1.0
    """What the program multiplies its gradient by, under the rule `long-steps`."""


@dataclass(frozen=True)
class Adaptation:
    iterations: int
    target_acceptance: float
    of_metric: bool = False
    watched: bool = False
    """Whether to return the warm-up's own iterations, with their unconstrained values."""


@dataclass(frozen=True)
class Run:
    output: Output
    end: Chain
    unconstrained: Output | None
    """Positions, momenta and gradients, if they were asked for."""


class Stan:
    def __init__(
        self, executable: Executable, folder: Path, rng: np.random.Generator, progress: Progress
    ) -> None:
        self.executable, self.folder, self.rng, self.progress = executable, folder, rng, progress
        self.cpu_seconds = 0.0
        self._numbers = count()
        self._kicked: dict[tuple[str, float], str] = {}

    def _name(self, suffix: str) -> str:
        return f"file{next(self._numbers)}.{suffix}"

    def write(self, values: Values) -> str:
        name = self._name("json")
        (self.folder / name).write_bytes(to_json(values, fallback=lambda array: array.tolist()))
        return name

    def _with_kick(self, data: str, kick: float) -> str:
        if kick == 1:
            return data
        if (data, kick) not in self._kicked:
            values = from_json((self.folder / data).read_bytes())
            self._kicked[data, kick] = self.write(values | {KICK.name: kick})
        return self._kicked[data, kick]

    def _command(self, method: Sequence[str], data: str, *output: str) -> list[str]:
        seed = self.rng.integers(2**31 - 1)
        shared = ["data", f"file={data}", "random", f"seed={seed}", "output", *output]
        return [str(self.executable.path), *method, *shared]

    def _run(
        self, commands: list[list[str]], on_line: Callable[[int, str], None] = lambda n, line: None
    ) -> list[Finished]:
        finished = run_all(commands, self.executable.environment, self.folder, on_line)
        self.cpu_seconds += sum(each.cpu_seconds for each in finished)
        return finished

    def _read(self, name: str, finished: Finished, n_rows: int, task: str) -> Output:
        path = self.folder / name
        output = Output.read(path) if path.exists() else None
        if output is not None and len(output.rows) == n_rows:
            path.unlink()
            return output
        if finished.status < 0:
            cause = f"It was ended by signal {-finished.status}, perhaps for want of memory."
        elif finished.status == 0:
            cause = f"Its output is cut short. Free some space in {self.folder.parent}."
        else:
            cause = f"It said:\n{finished.last_lines}"
        raise SamplingError(f"Stan stopped while {task}. {cause}")

    def modes(self, data: str, starts: Sequence[Values]) -> list[Output]:
        """The best point found from each, even if a search ends without meeting its tolerances."""
        names = [self._name("csv") for _ in starts]
        method = ["optimize", "jacobian=1", "iter=1000", "algorithm=lbfgs", "history_size=30"]
        commands = [
            self._command(
                [*method, "tol_rel_grad=1e5", f"init={self.write(start)}"],
                data,
                f"file={name}",
                _DIGITS,
                "refresh=10",
            )
            for name, start in zip(names, starts, strict=True)
        ]
        return [
            self._read(name, finished, 1, "looking for the mode")
            for name, finished in zip(names, self._run(commands), strict=True)
        ]

    def laplace(self, data: str, mode: Values, n_draws: int) -> tuple[Output, Floats] | None:
        """Draws from the normal approximation, and the Hessian; None where either fails."""
        name, record = self._name("csv"), self._name("json")
        method = ["laplace", f"mode={self.write(mode)}", f"draws={n_draws}", "calculate_lp=0"]
        output = (f"file={name}", f"diagnostic_file={record}", _DIGITS)
        (finished,) = self._run([self._command(method, data, *output)])
        if finished.status != 0:
            return None
        draws = self._read(name, finished, n_draws, "approximating the posterior")
        hessian = json.loads((self.folder / record).read_text("utf-8"))["Hessian"]
        return draws, np.array(hessian, dtype=float)

    def weighed_laplace(self, data: str, mode: Values, n_draws: int) -> list[Output] | None:
        """Draws with their log densities under the model and the approximation, in two halves."""
        sizes = filter(None, (n_draws // 2, n_draws - n_draws // 2))
        halves = {self._name("csv"): size for size in sizes}
        method = ["laplace", f"mode={self.write(mode)}"]
        commands = [
            self._command([*method, f"draws={size}"], data, f"file={name}", "sig_figs=15")
            for name, size in halves.items()
        ]
        all_finished = self._run(commands)
        if any(each.status > 0 for each in all_finished):
            return None
        return [
            self._read(name, finished, size, "approximating the posterior")
            for (name, size), finished in zip(halves.items(), all_finished, strict=True)
        ]

    def log_densities(self, data: Sequence[str], draws: Output) -> Floats:
        """Data files by draws, with Jacobians and up to a constant."""
        points, names = self._name("csv"), [self._name("csv") for _ in data]
        draws.write(self.folder / points)
        method = ["log_prob", f"constrained_params={points}"]
        commands = [
            self._command(method, each, f"file={name}", "sig_figs=15")
            for each, name in zip(data, names, strict=True)
        ]
        return np.array(
            [
                self._read(name, finished, len(draws.rows), "checking the grid").rows[:, 0]
                for name, finished in zip(names, self._run(commands), strict=True)
            ]
        )

    def sample(
        self,
        data: str,
        chains: Sequence[Chain],
        n_draws: int,
        task: str,
        adaptation: Adaptation | None = None,
    ) -> list[Run]:
        watched = adaptation is not None and adaptation.watched
        n_warmup = adaptation.iterations if adaptation else 0
        stems = [self._name("csv").removesuffix(".csv") for _ in chains]
        metrics = {
            id(chain.metric): self.write({"inv_metric": chain.metric})
            for chain in {id(chain.metric): chain for chain in chains}.values()
            if chain.metric is not None
        }
        commands = []
        for chain, stem in zip(chains, stems, strict=True):
            method = ["sample", f"num_samples={n_draws}", f"num_warmup={n_warmup}"]
            method += [f"save_warmup={int(watched)}", "adapt", *_adapt(adaptation)]
            method += ["algorithm=hmc", "engine=nuts", f"max_depth={chain.max_depth}"]
            method += [f"stepsize={chain.step_size}"]
            if chain.metric is not None:
                kind = "dense_e" if chain.metric.ndim == 2 else "diag_e"
                method += [f"metric={kind}", f"metric_file={metrics[id(chain.metric)]}"]
            method += [f"init={self.write(chain.point)}"]
            output = [f"file={stem}.csv", _DIGITS, "refresh=5"]
            output += [f"diagnostic_file={stem}_raw.csv"] * watched
            commands.append(self._command(method, self._with_kick(data, chain.kick), *output))
        with self.progress.bars(task, len(chains), n_draws if n_draws > 1 else n_warmup) as on_line:
            all_finished = self._run(commands, on_line)
        n_rows, runs = n_draws + n_warmup * watched, []
        for chain, stem, finished in zip(chains, stems, all_finished, strict=True):
            draws = self._read(f"{stem}.csv", finished, n_rows, "sampling")
            raw = self._read(f"{stem}_raw.csv", finished, n_rows, "sampling") if watched else None
            metric = chain.metric
            if adaptation and adaptation.of_metric:
                saved = json.loads((self.folder / f"{stem}_metric.json").read_text("utf-8"))
                metric = np.array(saved["inv_metric"])
            point, step_size = draws.point(-1, dict(chain.point)), draws["stepsize__"][-1, 0]
            end = replace(chain, point=point, step_size=step_size, metric=metric)
            runs.append(Run(draws, end, raw))
        return runs


def _adapt(adaptation: Adaptation | None) -> list[str]:
    if adaptation is None:
        return ["engaged=0"]
    target = f"delta={adaptation.target_acceptance}"
    if adaptation.of_metric:
        return [target, "save_metric=1"]
    # Any other windows would overwrite the metric.
    return [target, "init_buffer=0", "window=0", f"term_buffer={adaptation.iterations}"]
