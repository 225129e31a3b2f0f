"""HLSL, from Shader Model 5 on.

Before HLSL 2021, `&&`, `||` and `?:` evaluate both sides. That changes no result, as no expression
has a side effect.
"""
from dataclasses import replace

from .rules import SHIFTS
from .syntax import (SHAPES, VECTORS, Binary, Constant, Construct, Expression, Jump, Literal,
                     Loop, Statement, Unsupported)
from .writer import Writer


def _is_short(condition: Expression) -> bool:
    """Whether a loop counts up to a plain number, as over a cube's corners."""
    return (isinstance(condition, Binary) and condition.operator == "<"
            and isinstance(condition.right, Literal))


class Hlsl(Writer):
    TEMPLATE = "remora.hlsl.in"
    TYPES = {type: f"{scalar}{size}" for type, (scalar, size) in VECTORS.items()}
    BUILT_INS = {"findLSB": "int(firstbitlow({arguments}))",
                 "fract": "frac({arguments})",
                 "mix": "lerp({arguments})",
                 "uintBitsToFloat": "asfloat({arguments})",
                 "unpackHalf2x16": "RemoraUnpackHalf2x16({arguments})"}
    RESERVED = set("""
        all any asfloat auto catch cbuffer char compile delete dword explicit export firstbitlow
        frac friend groupshared indices lerp line lineadj linear matrix mutable new nointerpolation
        operator packoffset pass payload point primitives private protected register signed snorm
        string tbuffer technique texture throw triangle triangleadj try typename unorm vector
        vertices virtual""".split())
    COMPARES_COMPONENTS = True

    def constant(self, constant: Constant) -> str:
        return "static " + super().constant(constant)  # Or it would be a uniform.

    def statement(self, statement: Statement) -> list[str]:
        match statement:
            case Jump("return", Construct(type, fields)) if type not in SHAPES:
                return [f"{type} made = {{{self.listed(fields)}}};", "return made;"]
            case Loop(_, condition) if not _is_short(condition):
                head, *rest = super().statement(statement)
                return ["[loop] " + head, *rest]  # Or a compiler for Shader Model 5 may unroll it.
        return super().statement(statement)

    def binary(self, binary: Binary) -> str:
        match binary:
            # DXC warns that the type of `1 << n` is ambiguous, and many engines allow no warning.
            case Binary(_, operator, Literal("int") as left) if operator in SHIFTS:
                binary = replace(binary, left=Construct("int", [left]))
        return super().binary(binary)

    def construct(self, construct: Construct) -> str:
        if construct.type not in SHAPES:
            raise Unsupported("a struct's constructor anywhere but after return")
        size = SHAPES[construct.type][1]
        match construct.arguments:
            case [Literal() as value]:
                return super().construct(replace(construct, arguments=[value] * size))
            case [value] if SHAPES[value.type][1] < size:
                return f"{self.tight(value)}.{'x' * size}"
        return super().construct(construct)
