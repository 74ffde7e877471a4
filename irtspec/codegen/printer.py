"""The one place where a Stan tree becomes text."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from itertools import accumulate, pairwise
from math import inf
from textwrap import indent, wrap

from irtspec.codegen import tree
from irtspec.model.expr import Binary, Call, Expr, Index, Negate, Number, Span, Variable

FUNCTIONS = files("irtspec.codegen") / "functions"
WIDTH = 100
_INDENT = "  "
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "@": 2}
_UNARY, _ATOM = 3, 4
# Marks the spaces at which a long line may break.
_BREAK = "\0"


def expression(expr: Expr, outer: int = 0) -> str:
    """`outer` is the precedence of the surrounding operator."""
    match expr:
        case Variable():
            return expr.name
        case Number(value):
            if abs(value) == inf:
                return "negative_infinity()" if value < 0 else "positive_infinity()"
            whole = value == int(value) and abs(value) < 2**31
            text = str(int(value)) if whole else repr(float(value))
            return f"({text})" if value < 0 and outer else text
        case Negate(operand):
            text = f"-{expression(operand, _ATOM)}"
            return f"({text})" if outer > _UNARY else text
        case Binary(operator, left, right):
            own = _PRECEDENCE[operator]
            elementwise = operator in "*/" and not right.scalar
            dot = "." if elementwise and (operator == "/" or not left.scalar) else ""
            symbol = dot + operator.replace("@", "*")
            text = f"{expression(left, own)}{_BREAK}{symbol} {expression(right, own + 1)}"
            return f"({text})" if outer > own else text
        case Span(first, last):
            return ":".join("" if end is None else expression(end) for end in (first, last))
        case Index(base, indices):
            return f"{expression(base, _ATOM)}[{_listed(indices)}]"
        case Call("array", elements):
            return f"{{{_listed(elements)}}}"
        case Call("transpose", (operand,)):
            return f"{expression(operand, _ATOM)}'"
        case Call(function, (first, *others)) if function.endswith(("_lpdf", "_lpmf")):
            return f"{function}({expression(first)} |{_BREAK}{_listed(others)})"
        case Call(function, arguments):
            return f"{function}({_listed(arguments)})"
    raise TypeError(expr)


def _listed(exprs: Iterable[Expr]) -> str:
    return f",{_BREAK}".join(map(expression, exprs))


def _declaration(variable: Variable) -> str:
    limits = ", ".join(
        f"{name}={expression(limit)}"
        for name in ("lower", "upper", "offset", "multiplier")
        if (limit := getattr(variable, name)) is not None
    )
    limits = f"<{limits}>" if limits else ""
    shape = variable.shape
    if variable.kind == "int":
        kind = f"array[{_listed(shape)}] int{limits}" if shape else f"int{limits}"
    elif variable.kind == "real":
        kind = ("real", "vector", "matrix")[len(shape)] + limits
        kind += f"[{_listed(shape)}]" if shape else ""
    else:
        kind = f"{variable.kind}{limits}[{expression(shape[0])}]"
    value = "" if variable.definition is None else f" ={_BREAK}{expression(variable.definition)}"
    return f"{kind} {variable.name}{value};"


def _comment(text: str, depth: int) -> list[str]:
    margin = _INDENT * depth + "// "
    return wrap(text, WIDTH, initial_indent=margin, subsequent_indent=margin) or [margin.rstrip()]


def _wrapped(code: str, depth: int) -> list[str]:
    """Break before any part that does not fit, so that inner parts stay whole where they can."""
    pieces = code.split(_BREAK)
    nesting = accumulate(sum(map(p.count, "([{")) - sum(map(p.count, ")]}")) for p in pieces)
    # How tightly each break binds: by its brackets, and then commas before sums before products.
    binding = [
        3 * level + (0 if before[-1] in ",=|" else 1 if after[0] in "+-" else 2)
        for level, (before, after) in zip(nesting, pairwise(pieces), strict=False)
    ]
    lines, margin = [_INDENT * depth + pieces[0]], _INDENT * (depth + 2)
    for at, piece in enumerate(pieces[1:]):
        end = next(
            (i for i in range(at + 1, len(binding)) if binding[i] <= binding[at]), len(binding)
        )
        part = " ".join(pieces[at + 1 : end + 1])
        wanted = part if len(margin + part) <= WIDTH else piece
        if len(f"{lines[-1]} {wanted}") > WIDTH:
            lines.append(margin + piece)
        else:
            lines[-1] += " " + piece
    return lines


def _line(code: str, depth: int, comment: str = "") -> list[str]:
    """A comment goes beside its code if both fit on the line, and otherwise above it."""
    lines = _wrapped(code, depth)
    if not comment:
        return lines
    beside = f"{lines[0]}  // {comment}"
    return (
        [beside] if len(lines) == 1 and len(beside) <= WIDTH else _comment(comment, depth) + lines
    )


def _statements(statements: Sequence[tree.Statement], depth: int) -> Iterator[str]:
    for position, statement in enumerate(statements):
        match statement:
            case tree.Comment(text):
                yield from [""] * (position > 0) + _comment(text, depth)
            case tree.Declare(variable):
                yield from _line(_declaration(variable), depth, variable.meaning)
            case tree.Assign(place, value):
                yield from _line(f"{expression(place)} = {expression(value)};", depth)
            case tree.Target(log_density, reason):
                yield from _line(f"target += {expression(log_density)};", depth, reason)
            case tree.Tilde(subject, distribution, arguments, ends):
                code = f"{expression(subject)} ~ {distribution}({_listed(arguments)})"
                if ends != (None, None):
                    code += f" T[{', '.join('' if e is None else expression(e) for e in ends)}]"
                yield from _line(code + ";", depth)
            case tree.For(counter, first, last, body):
                span = expression(Span(first, last))
                yield from _braced(f"for ({counter.name} in {span})", body, depth)
            case tree.If(condition, body):
                yield from _braced(f"if ({expression(condition)})", body, depth)
            case tree.Scope(body):
                yield from _braced("", body, depth)


def _braced(opening: str, body: Sequence[tree.Statement], depth: int) -> Iterator[str]:
    yield from _line(f"{opening} {{".lstrip(), depth)
    yield from _statements(body, depth + 1)
    yield _INDENT * depth + "}"


def program(stan: tree.Program) -> str:
    lines = [line for text in stan.header for line in _comment(text, 0)]
    if stan.functions:
        texts = ((FUNCTIONS / f"{name}.stan").read_text("utf-8") for name in stan.functions)
        lines += ["functions {", indent("\n".join(texts), _INDENT) + "}"]
    for name, body in (
        ("data", tuple(map(tree.Declare, stan.data))),
        ("transformed data", tuple(map(tree.Declare, stan.transformed_data))),
        ("parameters", tuple(map(tree.Declare, stan.parameters))),
        ("transformed parameters", tuple(map(tree.Declare, stan.transformed_parameters))),
        ("model", stan.model),
        ("generated quantities", stan.generated_quantities),
    ):
        if body:
            lines += _braced(name, body, 0)
    return "\n".join(lines) + "\n"
