"""Effective draws per CPU second: irtspec beside its peers, on the same data and priors.

    python benchmarks/speed.py FOLDER                        everything, in about four hours
    python benchmarks/speed.py FOLDER --cases 2pl-usual --programs irtspec numpyro

It needs Linux and micromamba. FOLDER keeps the peers' installs, each run and the chart.
A run that is already there is not repeated; delete its file to repeat it.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from peers.cases import CASES, SEED
from peers.results import Row, chart, table
from peers.runners import Peers

from irtspec.engine.verdict import mixing
from irtspec.model.parameters import by_variable

PROGRAMS = ("irtspec", "numpyro", "nutpie", "stan", "brms", "mirt")
_FEWEST_DRAWS = 50
_QUICK_SECONDS = 15
_LATENT = ("theta", "z")


def summarised(chains):
    """The mean, sd and bulk ESS of each variable's elements, from chains by draws by elements."""
    flat = {name: x.reshape(*x.shape[:2], -1) for name, x in chains.items() if x.size}
    return {
        name: np.array([x.mean(axis=(0, 1)), x.std(axis=(0, 1)), mixing(x).ess_bulk])
        for name, x in flat.items()
        if name not in _LATENT and not name.endswith("__") and x.shape[1] >= _FEWEST_DRAWS
    }


def run_irtspec(case, tables):
    """A quick fit's rate varies most with its step size, so it is the median of five seeds."""
    runs = [_fitted(case, tables, SEED)]
    if runs[0]["seconds"] < _QUICK_SECONDS:
        runs += [_fitted(case, tables, SEED + more) for more in range(1, 5)]
    return sorted(runs, key=lambda run: run["rate"])[len(runs) // 2]


def _fitted(case, tables, seed):
    fit = case.spec.fit(*tables, seed=seed, method="nuts", progress=False)
    places = by_variable(fit.model, np.arange(len(fit.model.labels)))
    chains = {
        name.removeprefix("hyper_"): fit.stored.values[..., np.ravel(own).astype(int)]
        for name, own in places.items()
    }
    facts = {"plan": fit.record.plan, "converged": fit.converged}
    seconds = fit.record.seconds.sampling_cpu
    facts |= {"seconds": seconds, "rate": fit.record.diagnostics.min_ess / seconds}
    return summarised(chains) | facts


def run_peer(peers, program, case, tables):
    with TemporaryDirectory() as folder:
        draws, times = getattr(peers, program)(case.for_peers(*tables), Path(folder))
    return summarised({name: x[None] for name, x in draws.items()}) | times


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", nargs="*", choices=CASES, default=list(CASES))
    parser.add_argument("--programs", nargs="*", choices=PROGRAMS, default=PROGRAMS)
    options = parser.parse_args()
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    peers = Peers(folder)
    for name in options.cases:
        case = CASES[name]
        wanted = {each: folder / f"{name}.{each}.npz" for each in options.programs}
        wanted = {program: path for program, path in wanted.items() if not path.exists()}
        tables = case.tables() if wanted else ()
        for program, path in wanted.items():
            print(name, program, flush=True)
            if program == "irtspec":
                np.savez(path, **run_irtspec(case, tables))
            else:
                np.savez(path, **run_peer(peers, program, case, tables))
    rows = [Row(folder, x, CASES[x]) for x in CASES if (folder / f"{x}.irtspec.npz").exists()]
    if rows:
        print(table(rows))
        chart(rows).savefig(folder / "speed.png", dpi=110)


if __name__ == "__main__":
    main()
