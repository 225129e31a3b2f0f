"""Writes the tree back as GLSL. A language overrides what it says differently."""
from pathlib import Path
from string import Template
from typing import ClassVar

from .layout import indent, wrap
from .library import Library
from .rules import BITWISE, SHIFTS, UNTRANSLATED
from .syntax import (SHAPES, Assign, Binary, BuiltIn, Call, Choice, Comment, Constant, Construct,
                     Declare, Definition, Expression, Function, Group, If, Increment, Index, Jump,
                     Literal, Loop, Member, Name, Statement, Struct, Unary, Unsupported, Variable)


def _read(name: str) -> str:
    return (Path(__file__).parent / name).read_text("utf-8")


class Writer:
    # A file beside this one, with the text around the code: see `parts` for its placeholders.
    TEMPLATE: ClassVar[str]
    # The scalar and vector types, and the built-in functions, that have other names. In a
    # function's pattern, {arguments} are its arguments and {type} is its result's type.
    TYPES: ClassVar[dict[str, str]] = {}
    BUILT_INS: ClassVar[dict[str, str]] = {}
    # A variable or a field of such a name gets an underscore.
    RESERVED: ClassVar[set[str]] = set()
    # Whether == and != of two vectors give a vector.
    COMPARES_COMPONENTS: ClassVar[bool] = False

    def file(self, library: Library) -> str:
        text = Template(_read(self.TEMPLATE)).substitute(self.parts(library))
        return text.replace("²", "2")  # Some compilers read only ASCII, even in comments.

    def parts(self, library: Library) -> dict[str, str]:
        return {"notes": _read("notes.in").rstrip(),
                "light": self.definitions(library.light),
                "reflections": self.definitions(library.reflections)}

    def type(self, type: str) -> str:
        if type not in SHAPES and not type.isidentifier():
            raise Unsupported(f"the type {type}")
        return self.TYPES.get(type, type)

    def name(self, name: str) -> str:
        return name + "_" if name in self.RESERVED else name

    def typed(self, variable: Variable) -> str:
        return f"{self.type(variable.type)} {self.name(variable.name)}"

    # Definitions.

    def definitions(self, definitions: list[Definition]) -> str:
        lines: list[str] = []
        last = Definition(name="")
        for each in definitions:
            if each.file != last.file:
                lines += ["", f"// ---- From {each.file}"]
            if each.paragraph != last.paragraph or not isinstance(each, Constant):
                lines.append("")
            try:
                lines += each.above + self.definition(each)
            except Unsupported as error:
                raise Unsupported(f"{each.file}:{each.line}: in {each.name}: {error}") from None
            lines[-1] += each.beside and "  " + each.beside
            last = each
        return "\n".join(part for line in lines[1:] for part in wrap(line))

    def definition(self, definition: Definition) -> list[str]:
        match definition:
            case Constant():
                return [f"{self.constant(definition)} = {self.whole(definition.value)};"]
            case Struct():
                return self.struct(definition)
            case Function():
                return self.function(definition)
        raise Unsupported(type(definition).__name__)

    def constant(self, constant: Constant) -> str:
        return f"const {self.typed(constant.variable)}"

    def struct(self, struct: Struct) -> list[str]:
        return [f"struct {struct.name} {{", *self.block(struct.body), "};"]

    def function(self, function: Function) -> list[str]:
        parameters = ", ".join(self.parameters(function))
        return [f"{self.type(function.type)} {function.name}({parameters}) {{",
                *self.block(function.body), "}"]

    def parameters(self, function: Function) -> list[str]:
        return [self.typed(parameter) for parameter in function.parameters]

    # Statements.

    def block(self, statements: list[Statement]) -> list[str]:
        lines: list[str] = []
        for statement in statements:
            if isinstance(statement, Comment) and statement.trailing:
                lines[-1] += "  " + statement.text
            else:
                lines += self.statement(statement)
        return indent(lines)

    def statement(self, statement: Statement) -> list[str]:
        match statement:
            case Comment(text):
                return [text]
            case If(condition, body, otherwise):
                rest = ["} else {", *self.block(otherwise)] if otherwise else []
                return [f"if ({self.whole(condition)}) {{", *self.block(body), *rest, "}"]
            case Loop(None, condition, None, body):
                return [f"while ({self.whole(condition)}) {{", *self.block(body), "}"]
            case Loop(start, condition, step, body):
                head = [self.simple(start) if start else "", self.whole(condition),
                        self.simple(step) if step else ""]
                return [f"for ({'; '.join(head).rstrip()}) {{", *self.block(body), "}"]
        return [self.simple(statement) + ";"]

    def simple(self, statement: Statement) -> str:
        """A statement of one line, without its semicolon."""
        match statement:
            case Declare(variable, value):
                return self.typed(variable) + (f" = {self.whole(value)}" if value else "")
            case Assign(target, operator, value):
                return f"{self.whole(target)} {operator} {self.whole(value)}"
            case Increment(target):
                return f"{self.whole(target)}++"
            case Jump(keyword, value):
                return f"{keyword} {self.whole(value)}" if value else keyword
        raise Unsupported(type(statement).__name__)

    # Expressions.

    def whole(self, expression: Expression) -> str:
        """An expression that needs no parentheses around it."""
        return self.expression(expression.inner if isinstance(expression, Group) else expression)

    def listed(self, expressions: list[Expression]) -> str:
        return ", ".join(self.whole(each) for each in expressions)

    def tight(self, expression: Expression) -> str:
        """An expression that binds more tightly than any operator."""
        text = self.expression(expression)
        return f"({text})" if isinstance(expression, (Unary, Binary, Choice)) else text

    def expression(self, expression: Expression) -> str:
        match expression:
            case Literal(_, text):
                return text
            case Name(_, variable):
                return self.name(variable.name)
            case Group(_, inner):
                return f"({self.expression(inner)})"
            case Member(_, base, name):
                return f"{self.tight(base)}.{self.name(name)}"
            case Index(_, base, index):
                return f"{self.tight(base)}[{self.whole(index)}]"
            case Unary(_, operator, operand):
                return operator + self.tight(operand)
            case Binary():
                return self.binary(expression)
            case Choice():
                return self.choice(expression)
            case Construct():
                return self.construct(expression)
            case BuiltIn():
                return self.built_in(expression)
            case Call():
                return f"{expression.function.name}({', '.join(self.arguments(expression))})"
        raise Unsupported(type(expression).__name__)

    def binary(self, binary: Binary) -> str:
        operator = binary.operator
        text = f" {operator} ".join(self.operand(operator, side)
                                    for side in (binary.left, binary.right))
        if self.COMPARES_COMPONENTS and binary.type == "bool" and SHAPES[binary.left.type][1] > 1:
            return f"{'all' if operator == '==' else 'any'}({text})"
        return text

    def operand(self, operator: str, operand: Expression) -> str:
        """Adds the parentheses that WGSL demands, and that other compilers warn of."""
        is_mixed = isinstance(operand, Binary) and (
            operator in SHIFTS or operator in BITWISE and operand.operator != operator
            or (operator, operand.operator) == ("||", "&&")
            or operator in ("==", "!=") and operand.type == "bool")
        return self.tight(operand) if is_mixed else self.expression(operand)

    def choice(self, choice: Choice) -> str:
        return (f"{self.expression(choice.condition)} ? {self.expression(choice.if_true)} : "
                f"{self.expression(choice.if_false)}")

    def construct(self, construct: Construct) -> str:
        return f"{self.type(construct.type)}({self.listed(construct.arguments)})"

    def built_in(self, call: BuiltIn) -> str:
        if call.name in UNTRANSLATED:
            raise Unsupported(f"the function {call.name}")
        pattern = self.BUILT_INS.get(call.name, call.name + "({arguments})")
        return pattern.format(arguments=self.listed(call.arguments), type=self.type(call.type))

    def arguments(self, call: Call) -> list[str]:
        return [self.whole(argument) for argument in call.arguments]
