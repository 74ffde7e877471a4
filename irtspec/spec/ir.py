"""The intermediate representation: what a spec says, as frozen values equal by structure."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, field_validator

from irtspec.errors import SpecError
from irtspec.spec.origin import Origin, Span, excerpt, narrow

FamilyName = Literal["rasch", "1pl", "2pl", "3pl", "4pl", "grm", "pcm", "gpcm", "rsm", "nrm", "ctt"]


class Node(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def options(cls) -> dict[str, object]:
        """The fields that are written `name=value`, with their defaults."""
        return {
            name: field.default
            for name, field in cls.model_fields.items()
            if not field.is_required() and name != "kind"
        }

    def __str__(self) -> str:
        from irtspec.spec.printer import to_text  # the printer imports this module

        return to_text(self)


class Pick(Node):
    exclude: bool = False


class ByName(Pick):
    kind: Literal["name"] = "name"
    name: str


class ByRange(Pick):
    kind: Literal["range"] = "range"
    first: str
    last: str


class ByGlob(Pick):
    """`*` stands for any run of characters; nothing else is special."""

    kind: Literal["glob"] = "glob"
    pattern: str


class ByAttribute(Pick):
    kind: Literal["attribute"] = "attribute"
    attribute: str
    operator: Literal["==", "!=", "<", "<=", ">", ">="]
    value: float | str


class Selection(Node):
    picks: tuple[
        Annotated[ByName | ByRange | ByGlob | ByAttribute, Field(discriminator="kind")], ...
    ]


class Labelled(Node):
    """`A: q1..q6`"""

    label: str
    items: Selection


class Family(Node):
    name: FamilyName
    items: Selection | None = None


class Group(Node):
    """`group(district/school)` has the columns from the outermost in."""

    kind: Literal["group"] = "group"
    columns: tuple[str, ...]


class Multigroup(Node):
    kind: Literal["multigroup"] = "multigroup"
    column: str
    ref: str | None = None


class Predictor(Node):
    column: str
    factor: bool = False


class Regress(Node):
    """Each effect is a product of predictors: `age:gender` has two."""

    kind: Literal["regress"] = "regress"
    effects: tuple[tuple[Predictor, ...], ...]
    dropna: bool = False


class ItemSets(Node):
    """Sets of items, given by an item attribute or else listed in place."""

    attribute: str | None = None
    sets: tuple[Labelled, ...] = ()

    @classmethod
    def of(cls, sets: str | tuple[Labelled, ...]) -> Self:
        return cls(attribute=sets) if isinstance(sets, str) else cls(sets=sets)


class Testlet(ItemSets):
    kind: Literal["testlet"] = "testlet"


class Dims(ItemSets):
    kind: Literal["dims"] = "dims"


class Bifactor(ItemSets):
    kind: Literal["bifactor"] = "bifactor"


class Occasion(Node):
    kind: Literal["occasion"] = "occasion"
    column: str
    ref: str | None = None


class Lltm(Node):
    """The predictors are item attributes."""

    kind: Literal["lltm"] = "lltm"
    effects: tuple[tuple[Predictor, ...], ...]
    residual: bool = False


class Facet(Node):
    kind: Literal["facet"] = "facet"
    column: str
    random: bool = False


class Dif(Node):
    kind: Literal["dif"] = "dif"
    column: str
    ref: str | None = None
    slope: bool = False
    items: Selection | None = None


class LatentClasses(Node):
    number: int


class Mixture(LatentClasses):
    kind: Literal["mixture"] = "mixture"


class Classes(LatentClasses):
    kind: Literal["classes"] = "classes"


class Weights(Node):
    kind: Literal["weights"] = "weights"
    column: str


class Source(Node):
    path: str
    header: bool = True
    sheet: str | int | None = None
    encoding: str | None = None
    skip: int | None = None


class Data(Source):
    kind: Literal["data"] = "data"
    count: str | None = None
    """A column that says how many persons each row stands for."""


class Itemdata(Source):
    kind: Literal["itemdata"] = "itemdata"


class Anchor(Source):
    kind: Literal["anchor"] = "anchor"
    D: float | None = None
    mean: float | None = None
    sd: float | None = None


class Id(Node):
    kind: Literal["id"] = "id"
    column: str


class Long(Node):
    kind: Literal["long"] = "long"
    person: str = "id"
    item: str = "item"
    response: str = "resp"


class ItemAttribute(Node):
    kind: Literal["item"] = "item"
    name: str
    values: tuple[Labelled, ...]


class Missing(Node):
    kind: Literal["missing"] = "missing"
    codes: tuple[int | float | str, ...]


class Omitted(Node):
    kind: Literal["omitted"] = "omitted"
    including_empty: bool = False


class Key(Node):
    kind: Literal["key"] = "key"
    attribute: str


class Categories(Node):
    kind: Literal["categories"] = "categories"
    labels: tuple[int | str, ...]
    items: Selection | None = None


class Reverse(Node):
    kind: Literal["reverse"] = "reverse"
    items: Selection


class Signed(Node):
    kind: Literal["signed"] = "signed"
    items: Selection


class Prior(Node):
    """An argument that is text names a hyperparameter."""

    kind: Literal["prior"] = "prior"
    parameter: str
    distribution: str
    arguments: tuple[float | str, ...]
    items: Selection | None = None


class Identify(Node):
    kind: Literal["identify"] = "identify"
    by: Literal["persons", "items"]


class Fix(Node):
    kind: Literal["fix"] = "fix"
    parameter: str
    value: float
    items: Selection | None = None


class Equal(Node):
    kind: Literal["equal"] = "equal"
    parameter: str
    items: Selection | None = None


Term = (
    Group
    | Multigroup
    | Regress
    | Testlet
    | Dims
    | Bifactor
    | Occasion
    | Lltm
    | Facet
    | Dif
    | Mixture
    | Classes
    | Weights
)
Statement = (
    Data
    | Itemdata
    | Id
    | Long
    | ItemAttribute
    | Missing
    | Omitted
    | Key
    | Categories
    | Reverse
    | Signed
    | Prior
    | Identify
    | Fix
    | Anchor
    | Equal
)
Part = TypeVar("Part", bound=Node)

_CANONICAL_ORDER = (*get_args(Term), *get_args(Statement))


class Spec(Node):
    """Equal to any spec that says the same, whatever its layout, its file or its subclass."""

    families: tuple[Family, ...]
    terms: tuple[Annotated[Term, Field(discriminator="kind")], ...] = ()
    statements: tuple[Annotated[Statement, Field(discriminator="kind")], ...] = ()

    _origin: Origin = PrivateAttr(default=Origin())

    @field_validator("terms", "statements")
    @classmethod
    def _canonical(cls, parts: tuple[Node, ...]) -> tuple[Node, ...]:
        """Sorted by kind, with every `missing` line gathered into one."""
        missing = [part for part in parts if isinstance(part, Missing)]
        if len(missing) > 1:
            codes = dict.fromkeys(code for part in missing for code in part.codes)
            others = (part for part in parts if not isinstance(part, Missing))
            parts = (*others, Missing(codes=tuple(codes)))
        return tuple(sorted(parts, key=lambda part: _CANONICAL_ORDER.index(type(part))))

    @classmethod
    def of(cls, parts: Iterable[Node], origin: Origin) -> Self:
        """A spec from its families, terms and statements in any order, not yet checked."""
        parts = tuple(parts)
        families = tuple(part for part in parts if isinstance(part, Family))
        if not families and any(isinstance(part, Classes) for part in parts):
            families = (Family(name="nrm"),)  # latent classes need no order of categories
        spec = cls(
            families=families,
            terms=tuple(part for part in parts if isinstance(part, Term)),
            statements=tuple(part for part in parts if isinstance(part, Statement)),
        )
        spec._origin = origin
        return spec

    @property
    def parts(self) -> tuple[Family | Term | Statement, ...]:
        return (*self.families, *self.terms, *self.statements)

    def __eq__(self, other: object) -> bool:
        return self.parts == other.parts if isinstance(other, Spec) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.parts)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    def every(self, kind: type[Part]) -> tuple[Part, ...]:
        """The terms or statements of one kind, in the order written."""
        return tuple(part for part in (*self.terms, *self.statements) if isinstance(part, kind))

    @property
    def holding(self) -> tuple[Fix | Equal, ...]:
        return tuple(part for part in self.statements if isinstance(part, Fix | Equal))

    @property
    def repeats(self) -> tuple[Occasion | Facet, ...]:
        """The terms under which a person may answer an item again."""
        return tuple(part for part in self.terms if isinstance(part, Occasion | Facet))

    def one(self, kind: type[Part]) -> Part | None:
        """The term or statement of a kind that a spec has at most once."""
        return next(iter(self.every(kind)), None)

    @property
    def person_columns(self) -> list[tuple[Node, str]]:
        """The columns of the data that terms name, each with its term."""
        named: list[tuple[Node, str]] = []
        for term in self.terms:
            match term:
                case Group():
                    named += [(term, name) for name in term.columns]
                case Multigroup() | Dif() | Occasion() | Facet() | Weights():
                    named.append((term, term.column))
                case Regress():
                    named += [(term, each.column) for effect in term.effects for each in effect]
        return named

    @property
    def folder(self) -> Path:
        """Where the spec's relative paths start."""
        return self._origin.folder or Path.cwd()

    def file(self, source: Source) -> Path:
        return self.folder / Path(source.path).expanduser()

    def mistake(self, part: Node, message: str, word: str | None = None) -> SpecError:
        """An error that shows the line of `part`, with a caret under `word` or the part itself."""
        if span := self._origin.span_of(part):
            return self._origin.error(narrow(self._origin.text, span, word), message)
        text = str(self)
        span = narrow(text, Span(0, len(text)), str(part))
        return SpecError(f"{message}\n{excerpt(text, narrow(text, span, word))}")
