"""The tree of a GLSL source. A type is its name in GLSL."""
from __future__ import annotations

from dataclasses import dataclass, field


class Unsupported(Exception):
    """Source that the translation does not know, or might get wrong."""


VECTORS = {prefix + f"vec{size}": (scalar, size)
           for scalar, prefix in (("float", ""), ("int", "i"), ("uint", "u")) for size in (2, 3, 4)}
SHAPES = {scalar: (scalar, 1) for scalar in ("bool", "float", "int", "uint")} | VECTORS


def shape_of(type: str) -> tuple[str, int]:
    """The type of the components, and their number."""
    if type not in SHAPES:
        raise Unsupported(f"{type} is neither a scalar nor a vector")
    return SHAPES[type]


def type_of(scalar: str, size: int) -> str:
    for type, shape in SHAPES.items():
        if shape == (scalar, size):
            return type
    raise Unsupported(f"a vector of {size} {scalar}")


@dataclass
class Variable:
    type: str
    name: str
    assigned: bool = False  # After its declaration, as a whole or in part.


@dataclass
class Expression:
    """None has a side effect, and no conversion is implicit."""
    type: str


@dataclass
class Literal(Expression):
    text: str


@dataclass
class Name(Expression):
    variable: Variable


@dataclass
class Group(Expression):
    """The source's own parentheses."""
    inner: Expression


@dataclass
class Member(Expression):
    """A field, or a swizzle."""
    base: Expression
    name: str


@dataclass
class Index(Expression):
    base: Expression
    index: Expression


@dataclass
class Unary(Expression):
    operator: str
    operand: Expression


@dataclass
class Binary(Expression):
    operator: str
    left: Expression
    right: Expression


@dataclass
class Choice(Expression):
    condition: Expression
    if_true: Expression
    if_false: Expression


@dataclass
class Construct(Expression):
    """A struct from its fields, a conversion, or a vector from parts of its own scalar type."""
    arguments: list[Expression]


@dataclass
class BuiltIn(Expression):
    name: str
    arguments: list[Expression]


@dataclass
class Call(Expression):
    function: Function
    arguments: list[Expression]


@dataclass
class Statement:
    pass


@dataclass
class Comment(Statement):
    text: str  # With its slashes. Empty for an empty line.
    trailing: bool = False  # It ends the line of the statement before it.


@dataclass
class Declare(Statement):
    variable: Variable
    value: Expression | None


@dataclass
class Assign(Statement):
    target: Expression
    operator: str
    value: Expression


@dataclass
class Increment(Statement):
    target: Expression


@dataclass
class Jump(Statement):
    keyword: str  # return, break or continue.
    value: Expression | None = None


@dataclass
class If(Statement):
    condition: Expression
    body: list[Statement]
    otherwise: list[Statement]


@dataclass
class Loop(Statement):
    start: Statement | None
    condition: Expression
    step: Statement | None
    body: list[Statement]


@dataclass(kw_only=True)
class Definition:
    """What stands at the top level of a file."""
    name: str
    file: str = ""
    line: int = 0
    above: list[str] = field(default_factory=list)  # Its comment's lines.
    beside: str = ""  # The comment at the end of its line.
    paragraph: int = 0  # The same for definitions with no empty line between them.
    uses: set[str] = field(default_factory=set)  # Other definitions, also through others.


@dataclass(kw_only=True)
class Constant(Definition):
    variable: Variable
    value: Expression


@dataclass(kw_only=True)
class Struct(Definition):
    body: list[Statement]  # Declarations and comments.


@dataclass(kw_only=True)
class Function(Definition):
    type: str
    parameters: list[Variable]
    body: list[Statement]
