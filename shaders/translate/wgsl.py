"""WGSL.

`select` evaluates both of its sides. That changes no result, as no expression has a side effect.
"""
from dataclasses import replace

from .rules import BITWISE, SHIFTS, convert, widen, widened
from .syntax import (SHAPES, VECTORS, Assign, Binary, BuiltIn, Choice, Declare,
                     Expression, Function, Group, Name, Statement, Struct, Variable)
from .writer import Writer


class Wgsl(Writer):
    TEMPLATE = "remora.wgsl.in"
    TYPES = {"float": "f32", "int": "i32", "uint": "u32"} | {
        type: f"vec{size}{scalar[0]}" for type, (scalar, size) in VECTORS.items()}
    BUILT_INS = {"findLSB": "i32(firstTrailingBit({arguments}))",
                 "uintBitsToFloat": "bitcast<{type}>({arguments})",
                 "unpackHalf2x16": "unpack2x16float({arguments})"}
    RESERVED = set("""
        abstract alias all any as async auto await become catch compile concept crate debugger
        delete demote diagnostic enable explicit export extends fallthrough final finally fn friend
        from get impl import let loop macro match meta mod module move mut mutable new nil null of
        operator override package pass priv protected pub ref register require requires select self
        set std super target this throw trait try type typename unless unsafe use var virtual where
        with yield""".split())
    COMPARES_COMPONENTS = True

    def typed(self, variable: Variable) -> str:
        return f"{self.name(variable.name)}: {self.type(variable.type)}"

    def struct(self, struct: Struct) -> list[str]:
        fields = [line.replace("var ", "", 1).replace(";", ",", 1)
                  if line.startswith("  var ") else line for line in self.block(struct.body)]
        return [f"struct {struct.name} {{", *fields, "}"]

    def function(self, function: Function) -> list[str]:
        # A parameter can't be assigned, so the body works on a copy.
        parameters = [Variable(each.type, "given_" + each.name) if each.assigned else each
                      for each in function.parameters]
        copies: list[Statement] = [Declare(own, Name(given.type, given))
                                   for own, given in zip(function.parameters, parameters)
                                   if own.assigned]
        head = ", ".join(self.typed(parameter) for parameter in parameters)
        return [f"fn {function.name}({head}) -> {self.type(function.type)} {{",
                *self.block(copies + function.body), "}"]

    def simple(self, statement: Statement) -> str:
        match statement:
            case Declare(variable, None):
                return f"var {self.typed(variable)}"
            case Declare(variable, Expression() as value):
                keyword = "var" if variable.assigned else "let"
                return f"{keyword} {self.name(variable.name)} = {self.whole(value)}"
            case Assign(target, operator, value) if operator[0] in BITWISE:
                statement = replace(statement, value=widen(SHAPES[target.type][1], value))
        return super().simple(statement)

    def expression(self, expression: Expression) -> str:
        if isinstance(expression, Group) and isinstance(expression.inner, Choice):
            return self.choice(expression.inner)
        return super().expression(expression)

    def binary(self, binary: Binary) -> str:
        if binary.operator in BITWISE | SHIFTS:
            size = SHAPES[binary.type][1]
            right = convert("uint", binary.right) if binary.operator in SHIFTS else binary.right
            binary = replace(binary, left=widen(size, binary.left), right=widen(size, right))
        return super().binary(binary)

    def choice(self, choice: Choice) -> str:
        return f"select({self.listed([choice.if_false, choice.if_true, choice.condition])})"

    def built_in(self, call: BuiltIn) -> str:
        return super().built_in(call if call.name == "mix" else widened(call))
