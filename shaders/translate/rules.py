"""GLSL's rules for types, less its implicit conversions. Each function makes a typed expression."""
import re

from .syntax import (Binary, BuiltIn, Choice, Construct, Expression, Literal, Member, Unary,
                     Unsupported, shape_of, type_of)

# From the loosest to the tightest. `%` is left out, since languages differ on its sign.
PRECEDENCE = [["||"], ["&&"], ["|"], ["^"], ["&"], ["==", "!="], ["<", ">", "<=", ">="],
              ["<<", ">>"], ["+", "-"], ["*", "/"]]
BITWISE = {"&", "|", "^"}
SHIFTS = {"<<", ">>"}

# These work on each component, and take a scalar in place of a vector after the first argument.
COMPONENTWISE = {"abs", "ceil", "clamp", "exp2", "floor", "fract", "log", "log2", "max", "min",
                 "mix", "normalize", "sqrt"}
MEASURES = {"distance", "dot", "length"}
SIGNATURES = {"findLSB": ("uint", "int"), "packHalf2x16": ("vec2", "uint"),
              "unpackHalf2x16": ("uint", "vec2")}
# Only functions that no look-up calls may use these, so no language has a name for them.
UNTRANSLATED = {"packHalf2x16"}


def require(type: str, *expressions: Expression) -> None:
    for expression in expressions:
        if expression.type != type:
            raise Unsupported(f"{expression.type} stands for {type}; convert it explicitly")


def literal(text: str) -> Literal:
    if text in ("true", "false"):
        return Literal("bool", text)
    if re.fullmatch(r"(0|[1-9]\d*|0x[0-9a-f]+)u?", text):
        return Literal("uint" if text.endswith("u") else "int", text)
    if re.fullmatch(r"\d+\.\d+(e[-+]?\d+)?f?", text):
        return Literal("float", text.removesuffix("f") + "f")
    raise Unsupported(f"the number {text}")


def unary(operator: str, operand: Expression) -> Unary:
    allowed = {"!": ["bool"], "-": ["float", "int"], "~": ["int", "uint"]}[operator]
    if shape_of(operand.type)[0] not in allowed:
        raise Unsupported(f"{operator} of {operand.type}")
    return Unary(operand.type, operator, operand)


def binary(operator: str, left: Expression, right: Expression) -> Binary:
    scalar, size = shape_of(left.type)
    if operator in SHIFTS:
        return Binary(left.type, operator, left, right)
    if operator in ("||", "&&", "==", "!=", "<", ">", "<=", ">="):
        require(left.type if operator in ("==", "!=") else scalar, left, right)
        return Binary("bool", operator, left, right)
    right_size = shape_of(right.type)[1]
    require(left.type if min(size, right_size) > 1 else type_of(scalar, right_size), right)
    return Binary(type_of(scalar, max(size, right_size)), operator, left, right)


def choice(condition: Expression, if_true: Expression, if_false: Expression) -> Choice:
    require("bool", condition)
    require(if_true.type, if_false)
    shape_of(if_true.type)  # Neither HLSL nor WGSL can choose between structs.
    return Choice(if_true.type, condition, if_true, if_false)


def swizzle(base: Expression, name: str) -> Member:
    scalar, size = shape_of(base.type)
    if size == 1 or not set(name) <= set("xyzw"[:size]):
        raise Unsupported(f".{name} of {base.type}")
    return Member(type_of(scalar, len(name)), base, name)


def convert(scalar: str, value: Expression) -> Expression:
    """The same number of components, of another type."""
    type = type_of(scalar, shape_of(value.type)[1])
    if value.type == type:
        return value
    if isinstance(value, Literal) and (value.type, type) == ("int", "uint"):
        return Literal(type, value.text + "u")
    return Construct(type, [value])


def widen(size: int, value: Expression) -> Expression:
    """Repeats a scalar. A vector stays as it is."""
    scalar, own_size = shape_of(value.type)
    return Construct(type_of(scalar, size), [value]) if own_size < size else value


def construct(type: str, arguments: list[Expression]) -> Expression:
    """A scalar or a vector. What GLSL drops or converts by itself is spelled out."""
    scalar, size = shape_of(type)
    sizes = [shape_of(argument.type)[1] for argument in arguments]
    if len(arguments) == 1 and sizes[0] > size:
        return convert(scalar, swizzle(arguments[0], "xyzw"[:size]))
    if sizes in ([1], [size]):
        return widen(size, convert(scalar, arguments[0]))
    if sum(sizes) != size:
        raise Unsupported(f"{type} from {sum(sizes)} components")
    return Construct(type, [convert(scalar, argument) for argument in arguments])


def built_in(name: str, arguments: list[Expression]) -> BuiltIn:
    if name not in {*COMPONENTWISE, *MEASURES, *SIGNATURES, "uintBitsToFloat"} or not arguments:
        raise Unsupported(f"the function {name}")
    first = arguments[0].type
    size = shape_of(first)[1]
    if name in COMPONENTWISE:
        require(first, *(widen(size, argument) for argument in arguments))
        return BuiltIn(first, name, arguments)
    if name in MEASURES:
        require(type_of("float", max(size, 2)), *arguments)
        return BuiltIn("float", name, arguments)
    takes, gives = SIGNATURES.get(name, (type_of("uint", size), type_of("float", size)))
    require(takes, *arguments)
    return BuiltIn(gives, name, arguments)


def widened(call: BuiltIn) -> BuiltIn:
    """The same call with no scalar in place of a vector."""
    size = shape_of(call.arguments[0].type)[1]
    return BuiltIn(call.type, call.name, [widen(size, argument) for argument in call.arguments])
