"""Breadth, with stanc alone."""

import json
import os
import subprocess
import sys
from itertools import combinations
from pathlib import Path
from typing import get_args

import pytest

import irtspec as irt
from irtspec.engine.build import check
from irtspec.spec.ir import FamilyName

ROOT = Path(__file__).parents[2]
SPECS = sorted((ROOT / "specs").glob("*.irt"))
TERMS = [
    "group(district/school)",
    "group(town)",
    "multigroup(country)",
    "regress(age + factor(sex))",
    "testlet(passage)",
    "dims(scale)",
    "dims(A: q1..q12, B: q10..q24)",
    "bifactor(topic)",
]
DESIGNS = [
    "occasion(wave)",
    "lltm(rule, residual=true)",
    "facet(rater)",
    "dif(gender)",
    "mixture(2)",
    "classes(3)",
    "weights(w)",
]


@pytest.mark.parametrize("path", SPECS, ids=lambda path: path.stem)
def test_generated_programs_are_current_and_clean(path):
    """Set IRTSPEC_REGENERATE=1 to write them anew."""
    spec, kept = irt.read(path), ROOT / "generated" / f"{path.stem}.stan"
    if os.environ.get("IRTSPEC_REGENERATE"):
        kept.write_text(spec.stan())
    assert spec.stan() == kept.read_text()
    assert check(spec.stan()) == ""
    # The example's own data bind, and call for the very program that no data give.
    program, data = spec.standalone()
    assert program == spec.stan()
    assert data["with_persons"] == 1


def test_every_generated_program_has_a_spec():
    assert {path.stem for path in (ROOT / "generated").iterdir()} == {path.stem for path in SPECS}


def is_refused_rightly(family, terms, message):
    def has(*words):
        return any(term.startswith(words) for term in terms)

    overlapping = "dims(A" in "".join(terms)
    reasons = {
        "ctt has parallel measures": family == "ctt"
        and has("testlet", "dims", "bifactor", *DESIGNS[:-1]),
        "A testlet effect shares its item's slope": has("testlet") and overlapping,
        "needs a trait": has("classes") and len(terms) == 2 and not has("weights"),
        "nrm has no difficulties": family == "nrm" and has("lltm"),
        "no sound difficulty": has("lltm") and (overlapping or has("bifactor")),
        "traits integrated out": has("weights", "mixture") and (overlapping or has("bifactor")),
    }
    return any(applies and reason in message for reason, applies in reasons.items())


def compile_or_refuse(family, combined):
    programs = set()
    for terms in combined:
        if sum(term.startswith("dims") for term in terms) == 2:
            continue
        try:
            data = irt.simulate(" + ".join((family, *terms)), 200, 24, seed=1)
            programs.add(data.spec.standalone(data.responses, data.itemdata)[0])
            if len(terms) < 2 and not set(terms) & set(DESIGNS[-3:]):
                programs.add(data.spec.stan(data.responses, data.itemdata, plan="joint"))
        except irt.SpecError as error:
            assert is_refused_rightly(family, terms, str(error)), (terms, str(error))
    for program in programs:
        assert check(program) == ""
        assert "log_lik" in program.partition("generated quantities")[2]


@pytest.mark.parametrize("family", get_args(FamilyName))
def test_every_term_compiles_or_is_refused_with_a_reason(family):
    compile_or_refuse(family, [(), *combinations(TERMS + DESIGNS, 1)])


@pytest.mark.slow
@pytest.mark.parametrize("family", get_args(FamilyName))
def test_every_pair_of_terms_compiles_or_is_refused_with_a_reason(family):
    compile_or_refuse(family, combinations(TERMS + DESIGNS, 2))


@pytest.mark.parametrize("term", TERMS + DESIGNS[:-2])
def test_held_parameters_compose_with_every_term(term):
    lines = "fix q1.a1 = 1.1\nfix q2.c = 0.2\nequal c\nfix q4.u = 0.9\nequal a for q3, q20"
    lines += "" if term.startswith("lltm") else "\nfix q3.d = 0\nfix q21.d2 = 0.5"
    data = irt.simulate(f"4pl(q1..q18) + grm(q19..q24) + {term}\n{lines}", 200, seed=1)
    assert check(data.spec.standalone(data.responses, data.itemdata)[0]) == ""
    assert set(data.true_items.query("parameter == 'c' and item == 'q2'").value) == {0.2}


@pytest.mark.parametrize(
    "text",
    [
        "4pl\nprior c ~ uniform(0, 0.4)\nprior u ~ uniform(0.6, 1) for q1, q2",
        "3pl\nprior c ~ logit_normal(m, s)\nprior m ~ normal(-1.5, 1)\nprior s ~ exponential(2)",
        "2pl\nprior a ~ student_t(nu, 1, 1)\nprior nu ~ gamma(2, 0.1)\nsigned q1",
        "gpcm\nprior b1 ~ normal(-1, 1)\nprior d3 ~ cauchy(0, 2)",
        "grm + dims(scale) + multigroup(g)\nidentify items\nprior correlation ~ lkj(4)",
        "rsm + dims(scale)\nidentify items\nprior location ~ normal(0, s)\n"
        "prior s ~ inv_gamma(3, 2)",
        "rasch(q1..q8) + 2pl + dims(A: q1..q8, B: q9..q20)",
        "1pl(q1..q8) + 1pl + regress(x)\nprior coefficient ~ uniform(-1, 1)",
        "2pl + dims(scale)\nsigned *",
    ],
)
def test_priors_and_constraints_give_clean_programs(text):
    data = irt.simulate(text, 200, seed=1)
    for plan in ("auto", "joint"):
        assert check(data.spec.standalone(data.responses, data.itemdata, plan=plan)[0]) == ""


@pytest.mark.parametrize(
    ("text", "floats"),
    [
        ("2pl", True),
        ("grm + group(school) + multigroup(country) + regress(age)", True),
        ("2pl\nprior d ~ normal(m, 2)\nprior m ~ normal(0, 1)", True),
        ("2pl\nprior b ~ normal(0, 2)", False),
        ("2pl\nprior a ~ uniform(0, 4)", False),
        ("2pl\nfix q1.a = 1", False),
        ("2pl\nsigned q1", False),
        ("2pl + testlet(passage)", False),
        ("gpcm", False),
    ],
)
def test_a_long_tests_scale_floats_only_if_its_items_are_free(text, floats):
    data = irt.simulate(text, 150, 210, seed=1)
    for plan in ("marginal", "joint"):
        program, _ = data.spec.standalone(data.responses, data.itemdata, plan=plan)
        assert ("log_unit" in program) == floats
        assert check(program) == ""


def test_a_program_holds_no_sizes_labels_or_values():
    hostile = "*/ } <b>"
    first = irt.parse(
        f"2pl + group(`{hostile}`)\nprior a ~ lognormal(0, écart.a)\nprior écart.a ~ normal(0, 1)"
    )
    programs = {first.stan()}
    for persons, items in ((300, 8), (900, 25)):
        programs.add(first.stan(first.simulate(persons, items, seed=persons).responses))
    (program,) = programs
    assert "<b>" not in program and program.isascii()
    assert check(program) == ""


def test_compiling_imports_no_heavy_library():
    code = (
        "import json, sys; from irtspec.cli import run; run(['compile', '3pl + group(g)']);"
        "print(json.dumps(sorted(sys.modules)))"
    )
    output = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    modules = set(json.loads(output.stdout.splitlines()[-1]))
    assert not modules & {"numpy", "pandas", "arviz_base", "cmdstanpy", "matplotlib"}
