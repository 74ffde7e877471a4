"""Which terms shape the population. `dif` needs a mean for each level, from either of them."""

from irtspec.spec.ir import Dif, Multigroup, Predictor, Regress, Spec


def level_term(spec: Spec) -> Multigroup | Dif | None:
    """The term whose levels each have a mean and an sd."""
    dif = spec.one(Dif)
    if dif and any(_is_main_effect(effect, dif.column) for effect in _stated(spec)):
        dif = None
    return spec.one(Multigroup) or dif


def regression_effects(spec: Spec) -> tuple[tuple[Predictor, ...], ...]:
    """Of the latent regression, which also gives `dif` its means if `multigroup` is taken."""
    dif, levels = spec.one(Dif), level_term(spec)
    if dif is None or (levels and levels.column.casefold() == dif.column.casefold()):
        return _stated(spec)
    others = (each for each in _stated(spec) if not _is_main_effect(each, dif.column))
    return ((Predictor(column=dif.column, factor=True),), *others)


def _stated(spec: Spec) -> tuple[tuple[Predictor, ...], ...]:
    return tuple(effect for term in spec.every(Regress) for effect in term.effects)


def _is_main_effect(effect: tuple[Predictor, ...], column: str) -> bool:
    return [each.column.casefold() for each in effect] == [column.casefold()]
