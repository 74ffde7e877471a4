"""The structure of a data set: all that identification, planning and a saved fit need of it."""

from dataclasses import dataclass, field, replace

SINGLE_TRAIT = "theta"


@dataclass(frozen=True)
class Item:
    name: str
    block: int
    """Which of the spec's families it belongs to."""
    categories: tuple[str, ...] = ()
    """The data's codes from the lowest category up, after any reversal. Empty for `ctt`."""
    counts: tuple[int, ...] = ()
    """How many persons fell in each category."""
    leanings: tuple[float, ...] = ()
    """A rough mean of the standardised trait among those in each category, for starting values.

    For `nrm` and `signed` items these also say which way the scale points.
    """
    traits: tuple[int, ...] = (0,)
    testlet: int | None = None
    specific: int | None = None
    """Its specific trait under `bifactor`."""
    signed: bool = False
    key: tuple[str, ...] = ()
    """The raw options that count as right, if the item is scored against a key."""
    fixed: dict[str, tuple[float | None, ...]] = field(default_factory=dict)
    """By kind of parameter, the value at which `fix` or `anchor` holds each element."""
    ties: dict[str, tuple[int | None, ...]] = field(default_factory=dict)
    """By kind of parameter, a number that the elements which are `equal` have in common."""
    features: tuple[float, ...] = ()
    """Its values of `Design.features`."""


@dataclass(frozen=True, order=True)
class Version:
    """An item as it is given to one `dif` level, on one occasion and under one set of raters."""

    item: int
    occasion: int = 0
    raters: tuple[int, ...] = ()
    """The level of each facet."""
    level: int = 0
    """0 serves the reference level, and every level in which the item has no shift."""


@dataclass(frozen=True)
class Factor:
    """A column that sorts persons, or their responses, into levels."""

    name: str
    levels: tuple[str, ...]
    sizes: tuple[int, ...]


@dataclass(frozen=True)
class Covariate:
    """One column of a regression on persons or items: the product of its parts, less `centre`."""

    parts: tuple[tuple[str, str | None], ...]
    """Each is a data column, with the level that it indicates or None for its number."""
    centre: float
    spread: float

    @property
    def term(self) -> str:
        return ":".join(column for column, _ in self.parts)

    @property
    def level(self) -> str:
        return ":".join(level for _, level in self.parts if level is not None)


@dataclass(frozen=True)
class Design:
    n_persons: int
    items: tuple[Item, ...]
    """The columns of the responses, by block and then in the data's order.

    Under `dif`, `facet` or `occasion` each is one of the `versions` of the `plain_items`.
    """
    traits: tuple[str, ...] = (SINGLE_TRAIT,)
    testlets: tuple[str, ...] = ()
    specifics: tuple[str, ...] = ()
    multigroup: Factor | None = None
    """The reference level comes first."""
    groups: tuple[Factor, ...] = ()
    """One for each column of each `group` term, in order; nested levels read `district/school`."""
    covariates: tuple[Covariate, ...] = ()
    covariate_levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Of each factor among the covariates, with the reference first."""
    prior_items: dict[int, tuple[int, ...]] = field(default_factory=dict)
    """The items of each `prior ... for`, by its position among the spec's priors."""
    score_mean: float = 0.0
    score_sd: float = 1.0
    """Of all `ctt` scores, whose default priors scale with them."""
    assumed: bool = False
    """True for the typical design that stands in when there are no data."""
    versions: tuple[Version, ...] = ()
    plain_items: tuple[Item, ...] = ()
    plain_traits: tuple[str, ...] = ()
    """Under `occasion`, `traits` has these for the first occasion, then for the next."""
    occasions: Factor | None = None
    facets: tuple[Factor, ...] = ()
    dif: Factor | None = None
    shifted: tuple[tuple[int, int], ...] = ()
    """Each plain item and `dif` level that has a shift, by level and then by trait."""
    features: tuple[Covariate, ...] = ()
    """The columns of `lltm`."""

    @property
    def plain(self) -> "Design":
        """The design of the items that have the parameters, on the first occasion."""
        if not self.versions:
            return self
        return replace(
            self, items=self.plain_items, traits=self.plain_traits, versions=(), occasions=None
        )

    @property
    def n_responses(self) -> int:
        return sum(sum(item.counts) for item in self.items)

    @property
    def is_sparse(self) -> bool:
        """Whether listing a person's responses costs less than a column for every category."""
        n_categories = sum(len(item.counts) for item in self.items)
        return self.n_responses < 0.05 * self.n_persons * n_categories

    @property
    def latents(self) -> tuple[str, ...]:
        """Whatever items have slopes on: the traits, then the specific traits."""
        return self.traits + self.specifics

    def loadings(self, item: Item) -> tuple[int, ...]:
        """The item's positions in `latents`."""
        specific = () if item.specific is None else (len(self.traits) + item.specific,)
        return item.traits + specific
