"""Warm-up: a few short rounds that mend a given metric, or else Stan's adaptation from scratch."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from irtspec.engine.long_steps import half_turn_depth, lengthened
from irtspec.engine.stan import Adaptation, Chain, Run, Stan
from irtspec.model.responses import Floats

_QUICK_ITERATIONS = (50, 75, 100)
_QUICK_DEPTH = 6
_FULL_ITERATIONS = 500
_HOPELESS_STEP = 0.1
_GOOD_ENOUGH_STEP = 1.1
_BEST_STEP = 1.7
"""Over the dimension's fourth root, this is what a normal posterior allows under its own metric."""
_MANY_PARAMETERS = 150


def _settled(run: Run) -> slice:
    return slice(len(run.output.rows) // 5, None)


def _power(matrix: Floats, exponent: float) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    powered: Floats = (vectors * np.maximum(values, 1e-12) ** exponent) @ vectors.T
    return powered


def improved_metric(metric: Floats, runs: list[Run]) -> Floats:
    """The geometric mean of the draws' covariance and the inverse of their gradients'.

    That minimises the Fisher divergence from a normal distribution. The two estimates' errors
    cancel, so a few hundred draws serve where a covariance alone needs thousands.
    """
    size = len(metric)
    rows = np.vstack([run.unconstrained.rows[_settled(run)] for run in runs if run.unconstrained])
    position, gradient = rows[:, -3 * size : -2 * size], rows[:, -size:]
    position, gradient = position - position.mean(axis=0), gradient - gradient.mean(axis=0)
    if metric.ndim == 1:
        ratio: Floats = (position.var(axis=0) + 0.01 * metric) / (
            gradient.var(axis=0) + 0.01 / metric
        )
        return np.sqrt(ratio)
    root = np.linalg.cholesky(metric)
    # In the old metric's units, where shrinking towards the identity keeps what it knew.
    position, gradient = np.linalg.solve(root, position.T).T, gradient @ root
    spread, stiffness = (
        each.T @ each / len(rows) + 0.1 * np.eye(size) for each in (position, gradient)
    )
    half, inverse_half = _power(stiffness, 0.5), _power(stiffness, -0.5)
    mean = inverse_half @ _power(half @ spread @ half, 0.5) @ inverse_half
    improved: Floats = root @ mean @ root.T
    return (improved + improved.T) / 2


def _pooled_step_size(runs: list[Run], target: float) -> float:
    """Where acceptance, as a logistic curve in the log step size over all chains, meets the target.

    Stan's own average of so few iterations is needlessly small, and differs between chains.
    """
    tried, accepted = (
        np.concatenate([run.output[name][_settled(run), 0] for run in runs])
        for name in ("stepsize__", "accept_stat__")
    )
    own = float(np.median([run.end.step_size for run in runs]))
    design, line = np.column_stack([np.ones(len(tried)), np.log(tried / own)]), np.zeros(2)
    for _ in range(12):
        fitted = 1 / (1 + np.exp(-np.clip(design @ line, -30, 30)))
        curvature = (design.T * fitted * (1 - fitted)) @ design + 0.01 * np.eye(2)
        line += np.linalg.solve(curvature, design.T @ (accepted - fitted) - 0.01 * line)
    shift = (np.log(target / (1 - target)) - line[0]) / min(line[1], -0.1)
    return own * float(np.exp(np.clip(shift, -0.7, 0.4)))


def _hastened(metric: Floats, is_person: NDArray[np.bool_]) -> Floats:
    """Thousands of persons set the step size, so the few shared parameters can move faster."""
    haste = np.clip(np.sqrt(is_person.sum() / (~is_person).sum() / 12), 1, 3)
    return np.where(is_person, metric, haste * metric)


def tune_quickly(
    stan: Stan,
    data: str,
    chains: list[Chain],
    target: float,
    long_steps: bool,
    is_person: NDArray[np.bool_] | None = None,
) -> list[Chain] | None:
    """Tune the step size, and mend the metric if steps are short. None if that does not help.

    `is_person` comes with the joint plan's first metric, a guess that is always mended.
    """
    metric, step_size, guessed = chains[0].metric, chains[0].step_size, is_person is not None
    assert metric is not None
    root, is_large = len(metric) ** 0.25, len(metric) >= _MANY_PARAMETERS
    if long_steps and metric.ndim == 2 and (tuned := lengthened(stan, data, chains)):
        return tuned
    for round_, iterations in enumerate(_QUICK_ITERATIONS, start=1):
        depth = half_turn_depth(min(step_size, _BEST_STEP / root)) if is_large else _QUICK_DEPTH
        chains = [Chain(x.point, step_size, metric, min(depth, _QUICK_DEPTH)) for x in chains]
        adaptation = Adaptation(iterations, target, watched=True)
        runs = stan.sample(data, chains, 1, "Warming up", adaptation)
        step_size = _pooled_step_size(runs, target)
        reach = step_size * root * (0.2 / (1 - target)) ** 0.5
        done = round_ == len(_QUICK_ITERATIONS)
        if reach < _HOPELESS_STEP and (done or not guessed):
            return None
        done |= round_ > guessed and reach >= _GOOD_ENOUGH_STEP / round_**1.5
        mended = improved_metric(metric, runs)
        if long_steps and is_large and reach >= _GOOD_ENOUGH_STEP:
            quickest = mended if is_person is None else _hastened(mended, is_person)
            trying = [replace(run.end, metric=quickest) for run in runs]
            if tuned := lengthened(stan, data, trying):
                return tuned
        metric = metric if done else mended
        chains = [Chain(run.end.point, step_size, metric) for run in runs]
        if done:
            break
    return chains


def tune_fully(stan: Stan, data: str, chains: list[Chain], target: float) -> list[Chain]:
    """Stan's own adaptation of a diagonal metric."""
    fresh = [Chain(chain.point, 0.1, None) for chain in chains]
    adaptation = Adaptation(_FULL_ITERATIONS, target, of_metric=True)
    return [run.end for run in stan.sample(data, fresh, 1, "Warming up", adaptation)]
