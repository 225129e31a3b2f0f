"""Godot's shading language, for the plug-in in client/godot."""
from dataclasses import replace
from struct import pack

from .rules import BITWISE, SHIFTS, convert, widen
from .syntax import Binary, Call, Expression, Index, Literal, Name, Struct, Variable, shape_of
from .writer import Writer

# Godot hands a float on with 14 decimals, so a smaller one loses its digits or becomes zero.
LEAST_LITERAL = 1.0e-9


class Godot(Writer):
    TEMPLATE = "remora.gdshaderinc.in"
    BUILT_INS = {"findLSB": "int(findLSB({arguments}))"}  # Godot takes it for a uint.

    def __init__(self) -> None:
        self.in_struct = False

    def variable(self, variable: Variable) -> str:
        """Godot mistakes a local variable for a uniform of that name, such as `roughness`."""
        is_local = not self.in_struct and not variable.name.startswith("kRemora")
        return "r_" + variable.name if is_local else variable.name

    def typed(self, variable: Variable) -> str:
        return f"{self.type(variable.type)} {self.variable(variable)}"

    def struct(self, struct: Struct) -> list[str]:
        self.in_struct = True
        lines = super().struct(struct)
        self.in_struct = False
        return lines

    def expression(self, expression: Expression) -> str:
        match expression:
            case Name(_, variable):
                return self.variable(variable)
            case Index(_, Call("uvec4") as base, index):
                return f"RemoraWordOf({self.whole(base)}, uint({self.whole(index)}))"
            case Literal("float", text) if 0 < float(text[:-1]) < LEAST_LITERAL:
                bits = int.from_bytes(pack("<f", float(text[:-1])), "little")
                return f"uintBitsToFloat({bits}u /* {text} */)"
        return super().expression(expression)

    def binary(self, binary: Binary) -> str:
        scalar, size = shape_of(binary.type)
        if binary.operator in SHIFTS:
            binary = replace(binary, right=convert(scalar, binary.right))
        elif binary.operator in BITWISE:
            binary = replace(binary, left=widen(size, binary.left), right=widen(size, binary.right))
        return super().binary(binary)
