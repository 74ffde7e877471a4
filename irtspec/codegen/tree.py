"""Stan's statements. Expressions and declarations are those of the model layer."""

from dataclasses import dataclass

from irtspec.model.expr import Expr, Kind, Variable


@dataclass(frozen=True)
class Comment:
    text: str


@dataclass(frozen=True)
class Declare:
    variable: Variable


@dataclass(frozen=True)
class Assign:
    place: Expr
    value: Expr


@dataclass(frozen=True)
class Target:
    log_density: Expr
    reason: str = ""


@dataclass(frozen=True)
class Tilde:
    subject: Expr
    distribution: str
    arguments: tuple[Expr, ...] = ()
    truncation: tuple[Expr | None, Expr | None] = (None, None)


@dataclass(frozen=True)
class For:
    counter: Variable
    first: Expr
    last: Expr
    body: tuple["Statement", ...]


@dataclass(frozen=True)
class If:
    condition: Expr
    body: tuple["Statement", ...]


@dataclass(frozen=True)
class Scope:
    """What is declared inside is not written out."""

    body: tuple["Statement", ...]


Statement = Comment | Declare | Assign | Target | Tilde | For | If | Scope


@dataclass(frozen=True)
class Program:
    header: tuple[str, ...]
    functions: tuple[str, ...]
    data: tuple[Variable, ...]
    transformed_data: tuple[Variable, ...]
    parameters: tuple[Variable, ...]
    transformed_parameters: tuple[Variable, ...]
    model: tuple[Statement, ...]
    generated_quantities: tuple[Statement, ...]


def local(
    name: str, meaning: str, definition: Expr | None, *shape: Expr, kind: Kind = "real"
) -> Variable:
    """A variable that a `Declare` statement places; all others find their own block."""
    return Variable(name, meaning, "local", shape, kind, definition=definition)


def counter(name: str) -> Variable:
    return local(name, "", None, kind="int")
