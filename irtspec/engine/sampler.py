"""From a plan and responses to draws that can be trusted, or a verdict that they cannot."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import numpy as np
from numpy.typing import NDArray

from irtspec.codegen import printer
from irtspec.codegen.plan import LONG_STEPS, Plan
from irtspec.codegen.stan_data import StanData
from irtspec.engine import grid_choice, laplace
from irtspec.engine.build import build
from irtspec.engine.classes import relabelled
from irtspec.engine.output import Output
from irtspec.engine.progress import Progress
from irtspec.engine.stan import FULL_DEPTH, Adaptation, Chain, Run, Stan
from irtspec.engine.tuning import tune_fully, tune_quickly
from irtspec.engine.verdict import MAX_RHAT, MIN_ESS, Mixing, Verdict, mixing
from irtspec.engine.warm_start import WarmStart, warm_start
from irtspec.errors import SamplingError
from irtspec.model.responses import Floats, Responses
from irtspec.threads import one_blas_thread

_FIRST_DRAWS = 2000
MAX_DRAWS = 24_000
"""Over all chains."""
_TARGETS = (0.8, 0.95, 0.99)
_HOPELESS_RHAT = 1.2
_SLOW_MIXING = 0.2
"""With fewer effective draws than this for each draw, trajectories are no longer cut short."""
_MAX_TRAIT_DRAWS = 4000
STATISTICS = {
    "lp": "lp__",
    "acceptance_rate": "accept_stat__",
    "step_size": "stepsize__",
    "tree_depth": "treedepth__",
    "n_steps": "n_leapfrog__",
    "diverging": "divergent__",
    "energy": "energy__",
}


@dataclass(frozen=True)
class Sample:
    plan: Plan
    source: str
    values: Floats
    """Chains by draws by the model's labels."""
    statistics: dict[str, Floats]
    traits: NDArray[np.float32] | None
    """Under the joint plan: draws by traits by persons. Under `ctt`, less the mean score."""
    mixing: Mixing
    verdict: Verdict
    grid: dict[str, float] | None
    stan_version: str
    compile_seconds: float
    cpu_seconds: float
    notes: tuple[str, ...]


@dataclass
class _Draws:
    """What is kept of each round of sampling."""

    data: StanData
    values: list[Floats] = field(default_factory=list)
    statistics: list[Floats] = field(default_factory=list)
    traits: list[NDArray[np.float32]] = field(default_factory=list)
    whole: Output | None = None
    """Every column, for checking the grid."""

    def add(self, runs: list[Run]) -> tuple[Mixing, Verdict]:
        model = self.data.model
        outputs = [run.output for run in runs]
        self.values.append(np.array([output.of(model.reported) for output in outputs]))
        self.statistics.append(
            np.array([np.hstack([each[name] for name in STATISTICS.values()]) for each in outputs])
        )
        if self.data.plan.method == "joint" and sum(map(len, self.traits)) < _MAX_TRAIT_DRAWS:
            origin = model.design.score_mean
            self.traits += [(output["trait"] - origin).astype(np.float32) for output in outputs]
        if self.data.plan.uses_grid:
            earlier = [self.whole] if self.whole else []
            self.whole = Output(outputs[0].header, np.vstack([x.rows for x in earlier + outputs]))
        mixed = mixing(self.joined())
        return mixed, Verdict.of(model.labels, mixed, self.named_statistics()["diverging"])

    def add_approximate(self, draws: Output) -> None:
        self.values.append(draws.of(self.data.model.reported)[None])
        self.statistics.append(draws["log_p__"][None])
        self.whole = draws

    def joined(self) -> Floats:
        values, model = np.hstack(self.values), self.data.model
        return relabelled(model, values) if model.classes else values

    def named_statistics(self) -> dict[str, Floats]:
        """Approximate draws have only the first."""
        return dict(zip(STATISTICS, np.hstack(self.statistics).transpose(2, 0, 1), strict=False))


def _more_draws(verdict: Verdict) -> int:
    """R-hat's excess over 1 falls, and the effective sample size grows, in step with the draws."""
    growth = max((verdict.max_rhat - 1) / (MAX_RHAT - 1), MIN_ESS / max(verdict.min_ess, 1))
    wanted = int(verdict.draws * np.clip(1.15 * growth - 1, 0.25, 2))
    return min(wanted, MAX_DRAWS // verdict.chains - verdict.draws)


class _Sampler:
    def __init__(
        self, stan: Stan, data: StanData, method: str, n_chains: int, n_draws: int | None
    ) -> None:
        self.stan, self.data, self.method, self.n_draws = stan, data, method, n_draws
        self.diagnosing_seconds = 0.0
        if data.plan.method == "marginal":
            self.start = warm_start(stan, data, n_chains)
        else:
            metric = data.rough_variances()
            chains = [Chain(data.starts(stan.rng), 0.15, metric) for _ in range(n_chains)]
            self.start = WarmStart(stan.write(data.values()), None, chains)

    def _tuned(self, chains: list[Chain], target: float, warm: bool) -> tuple[list[Chain], bool]:
        if warm:
            guessed = self.data.plan.method == "joint" and chains is self.start.chains
            is_person = self.data.is_person() if guessed else None
            long_steps = LONG_STEPS in self.data.plan.rules and target == _TARGETS[0]
            data = self.start.data
            if tuned := tune_quickly(self.stan, data, chains, target, long_steps, is_person):
                return tuned, True
            self.stan.progress.say("The quick warm-up failed, so Stan adapts from scratch.")
        elif chains[0].metric is not None and target > _TARGETS[0]:
            adaptation = Adaptation(100, target)
            return [
                r.end
                for r in self.stan.sample(self.start.data, chains, 1, "Warming up", adaptation)
            ], False
        return tune_fully(self.stan, self.start.data, chains, target), False

    def _sampled(
        self, chains: list[Chain], last_try: bool
    ) -> tuple[_Draws, Mixing, Verdict, list[Chain]]:
        draws, task = _Draws(self.data), "Sampling"
        n_draws = self.n_draws or max(_FIRST_DRAWS // len(chains), _FIRST_DRAWS // 8)
        while True:
            runs = self.stan.sample(self.start.data, chains, n_draws, task)
            chains = [run.end for run in runs]
            started = time.process_time()
            mixed, verdict = draws.add(runs)
            self.diagnosing_seconds += time.process_time() - started
            if verdict.min_ess < _SLOW_MIXING * verdict.chains * verdict.draws:
                chains = [replace(chain, max_depth=FULL_DEPTH) for chain in chains]
            n_draws, task = _more_draws(verdict), "Sampling more"
            hopeless = verdict.max_rhat > _HOPELESS_RHAT and len(draws.values) > 1
            retune = verdict.diverged and not last_try
            if self.n_draws or verdict.mixed or retune or hopeless or n_draws <= 0:
                return draws, mixed, verdict, chains

    def _approximated(self) -> tuple[_Draws, Mixing, Verdict] | None:
        """If that method was asked for, or if the data are large and it proves accurate."""
        if self.method == "nuts" or (
            self.method == "auto" and not laplace.is_worth_trying(self.data)
        ):
            return None
        chains = self.start.chains
        n_draws = self.n_draws and self.n_draws * len(chains)
        found = (
            laplace.approximate(
                self.stan, self.data.model, self.start.data, chains[0].point, n_draws
            )
            if chains[0].metric is not None
            else None
        )
        if self.method == "auto" and not (
            found and found[2].converged and (found[2].pareto_k or 0) <= laplace.ACCURATE_K
        ):
            self.stan.progress.say("The Laplace approximation is not accurate, so NUTS will run.")
            self.method = "nuts"
            return None
        if found is None:
            raise SamplingError(
                "The posterior has no clear peak to approximate. Use the method nuts."
            )
        draws = _Draws(self.data)
        draws.add_approximate(found[0])
        return draws, *found[1:]

    def until_sound(self) -> tuple[_Draws, Mixing, Verdict]:
        """Sample, and start again with shorter steps while there are divergences."""
        chains = self.start.chains
        warm = chains[0].metric is not None
        for target in _TARGETS:
            chains, warm = self._tuned(chains, target, warm)
            draws, mixed, verdict, chains = self._sampled(chains, target == _TARGETS[-1])
            if not verdict.diverged or target == _TARGETS[-1]:
                break
            self.stan.progress.say("Some transitions diverged, so the steps will be shorter.")
        return draws, mixed, verdict

    def until_exact(self) -> tuple[_Draws, Mixing, Verdict, dict[str, float] | None]:
        """Sample, and start again on a better grid while the grid's error shows."""
        for attempt in range(3):
            draws, mixed, verdict = self._approximated() or self.until_sound()
            grid = self.start.grid
            if grid is None:
                return draws, mixed, verdict, None
            assert draws.whole is not None
            telling, weights = grid_choice.telling_draws(self.data, draws.whole)
            used = grid_choice.GridData(grid, self.start.data)
            (error,) = grid_choice.errors(self.stan, self.data, [used], telling, weights)
            if error <= grid_choice.MAX_ERROR:
                record = {"nodes": len(grid.nodes), "spacing": grid.spacing, "error": error}
                record |= {"terms": grid.centre.n_terms} if grid.centre else {}
                return draws, mixed, verdict, record
            self.stan.progress.say(f"The grid's error is {error:.2g}, so it will be refined.")
            refined = grid_choice.refined(self.stan, self.data, grid, telling, weights, attempt > 0)
            self.start = replace(self.start, data=refined.file, grid=refined.grid)
        raise grid_choice.GridError


@one_blas_thread()
def sample(
    plan: Plan,
    responses: Responses,
    seed: int,
    method: str,
    chains: int,
    draws: int | None,
    progress: Progress,
) -> Sample:
    """`draws` is for each chain; without it, sampling goes on until the chains have mixed."""
    preparing = time.process_time()
    data = StanData(plan, responses)
    source = printer.program(data.program)
    executable = build(source, progress.say)
    try:
        with TemporaryDirectory(prefix="irtspec-") as folder:
            stan = Stan(executable, Path(folder), np.random.default_rng(seed), progress)
            sampler = _Sampler(stan, data, method, chains, draws)
            kept, mixed, verdict, grid = sampler.until_exact()
    except OSError as error:
        raise SamplingError(
            f"Stan could not run, or write its files in {gettempdir()}: {error.strerror}. "
            "Free some space or set TMPDIR, or run `irtspec doctor`."
        ) from error
    own_seconds = time.process_time() - preparing - sampler.diagnosing_seconds
    n_traits = len(plan.model.design.traits)
    return Sample(
        plan,
        source,
        kept.joined(),
        kept.named_statistics(),
        np.vstack(kept.traits).reshape(-1, n_traits, len(responses)) if kept.traits else None,
        mixed,
        verdict,
        grid,
        executable.stan_version,
        executable.seconds,
        stan.cpu_seconds + own_seconds,
        sampler.start.notes,
    )
