"""The planner's choice against the other plan, near the border between them.

python benchmarks/planner.py
"""

import warnings

import irtspec as irt
from irtspec.codegen.plan import plan

CASES = [
    ("2pl", 300, 10, {}),
    ("2pl", 100, 100, {}),
    ("2pl", 150, 400, {}),
    ("2pl", 50, 400, {}),
    ("2pl", 600, 250, {}),
    ("grm", 100, 60, {}),
    ("2pl + dims(scale)", 300, 40, {}),
    ("2pl + testlet(passage)", 300, 24, {"sets": 6}),
    ("2pl + testlet(passage)", 500, 36, {"sets": 3}),
]


def main():
    warnings.simplefilter("ignore", irt.ConvergenceWarning)
    print("| Model | Size | Marginal | Joint | Chosen |\n|---|---|--:|--:|---|")
    for formula, persons, items, options in CASES:
        data, rates = irt.simulate(formula, persons, items, seed=1, **options), []
        for method in ("marginal", "joint"):
            fit = data.spec.fit(
                data.responses,
                data.itemdata,
                seed=1,
                plan=method,
                chains=2,
                draws=500,
                progress=False,
            )
            rates.append(f"{fit.record.diagnostics.min_ess / fit.record.seconds.sampling_cpu:.3g}")
        model = f"`{formula}`" + "".join(f", {n} {name}" for name, n in options.items())
        cells = (model, f"{persons} x {items}", *rates, plan(fit.model).method)
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
