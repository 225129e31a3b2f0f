"""From tokens to definitions, by recursive descent. Names and types are resolved on the way."""
from collections import ChainMap
from typing import Callable, Iterable, TypeVar

from . import rules
from .syntax import (SHAPES, VECTORS, Assign, Call, Comment, Constant, Construct, Declare,
                     Definition, Expression, Function, Group, If, Increment, Index, Jump, Literal,
                     Loop, Member, Name, Statement, Struct, Unsupported, Variable, shape_of)
from .tokens import Token

Item = TypeVar("Item")
ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "&=", "|=", "^="}


class Parser:
    def __init__(self, tokens: Iterable[Token], given: Iterable[Definition]) -> None:
        self.tokens = list(tokens)
        self.at = 0
        self.definitions = {definition.name: definition for definition in given}
        self.variables: ChainMap[str, Variable] = ChainMap()
        self.uses: set[str] = set()  # Of the definition that is being read.

    def parse(self) -> list[Definition]:
        found: list[Definition] = []
        above: list[str] = []
        paragraph = 0
        try:
            while self.at < len(self.tokens):
                first = self.tokens[self.at]
                if self.accept(""):
                    above, paragraph = [], paragraph + 1
                elif first.text.startswith("//"):
                    above.append(self.take())
                else:
                    self.uses = set()
                    new = self.definition()
                    new.file, new.line, new.paragraph = first.file, first.line, paragraph
                    new.above, new.uses, above = above, self.uses, []
                    new.beside = self.take() if self.at_trailing_comment() else ""
                    if self.definitions.setdefault(new.name, new) is not new:
                        raise Unsupported(f"a second definition of {new.name}")
                    found.append(new)
        except Unsupported as error:
            last = self.tokens[self.at - 1]
            raise Unsupported(f"{last.file}:{last.line}: {error}") from None
        return found

    # Tokens.

    def peek(self) -> str:
        return self.tokens[self.at].text if self.at < len(self.tokens) else ""

    def take(self) -> str:
        if self.at == len(self.tokens):
            raise Unsupported("the source ends too soon")
        self.at += 1
        return self.tokens[self.at - 1].text

    def accept(self, text: str) -> bool:
        found = self.peek() == text
        if found:
            self.take()
        return found

    def expect(self, text: str) -> None:
        if (found := self.take()) != text:
            raise Unsupported(f"'{found}' in place of '{text}'")

    def at_trailing_comment(self) -> bool:
        return (self.peek().startswith("//")
                and self.tokens[self.at].line == self.tokens[self.at - 1].line)

    def list_of(self, item: Callable[[], Item]) -> list[Item]:
        self.expect("(")
        items: list[Item] = []
        while not self.accept(")"):
            if items:
                self.expect(",")
            items.append(item())
        return items

    # Definitions.

    def use(self, name: str) -> None:
        if name in self.definitions:
            self.uses |= {name} | self.definitions[name].uses

    def is_type(self, name: str) -> bool:
        return name in SHAPES or isinstance(self.definitions.get(name), Struct)

    def variable(self) -> Variable:
        if not self.is_type(type := self.take()):
            raise Unsupported(f"the type or qualifier '{type}'")
        self.use(type)
        return Variable(type, self.take())

    def definition(self) -> Definition:
        if self.accept("struct"):
            struct = Struct(name=self.take(), body=self.block(self.field))
            self.expect(";")
            return struct
        if self.accept("const"):
            constant = self.declaration()
            self.expect(";")
            if not constant.value:
                raise Unsupported("a constant with no value")
            return Constant(name=constant.variable.name, variable=constant.variable,
                            value=constant.value)
        head = self.variable()
        parameters = self.list_of(self.variable)
        self.variables = self.variables.new_child({each.name: each for each in parameters})
        body = self.block(self.statement)
        self.variables = self.variables.parents
        if body and isinstance(body[-1], Loop):  # Some compilers don't see that it never ends.
            zero = rules.construct(head.type, [rules.literal("0")])
            body += [Jump("return", zero), Comment("// Not reached.", trailing=True)]
        return Function(name=head.name, type=head.type, parameters=parameters, body=body)

    def field(self) -> list[Statement]:
        variable = self.variable()
        if self.accept("["):  # No writer knows this type, but no look-up uses such a struct.
            variable.type += f"[{self.take()}]"
            self.expect("]")
        self.expect(";")
        return [Declare(variable, None)]

    # Statements.

    def block(self, item: Callable[[], list[Statement]]) -> list[Statement]:
        self.expect("{")
        self.variables = self.variables.new_child()
        body: list[Statement] = []
        while not self.accept("}"):
            if self.peek() == "" or self.peek().startswith("//"):
                trailing = bool(body) and self.at_trailing_comment()
                body.append(Comment(self.take(), trailing))
            else:
                body += item()
        self.variables = self.variables.parents
        return body

    def body(self) -> list[Statement]:
        return self.block(self.statement) if self.peek() == "{" else self.statement()

    def statement(self) -> list[Statement]:
        if self.accept("if"):
            return [If(self.condition(), self.body(), self.body() if self.accept("else") else [])]
        if self.accept("while"):
            return [Loop(None, self.condition(), None, self.body())]
        if self.accept("for"):
            return [self.for_loop()]
        statements: list[Statement]
        if self.peek() in ("return", "break", "continue"):
            statements = [Jump(self.take(), None if self.peek() == ";" else self.expression())]
        else:
            statements = self.simple()
        self.expect(";")
        return statements

    def condition(self) -> Expression:
        self.expect("(")
        condition = self.expression()
        self.expect(")")
        return condition

    def for_loop(self) -> Loop:
        self.expect("(")
        self.variables = self.variables.new_child()
        start = self.clause(";")
        condition = rules.literal("true") if self.peek() == ";" else self.expression()
        self.expect(";")
        loop = Loop(start, condition, self.clause(")"), self.body())
        self.variables = self.variables.parents
        return loop

    def clause(self, end: str) -> Statement | None:
        statements = [] if self.peek() == end else self.simple()
        self.expect(end)
        if len(statements) > 1:
            raise Unsupported("a chain of assignments in a loop's head")
        return statements[0] if statements else None

    def declaration(self) -> Declare:
        variable = self.variable()
        value = self.expression() if self.accept("=") else None
        if value:
            rules.require(variable.type, value)
        self.variables[variable.name] = variable
        return Declare(variable, value)

    def simple(self) -> list[Statement]:
        if self.is_type(self.peek()):
            return [self.declaration()]
        if self.accept("++"):
            return [Increment(_assigned(self.postfix()))]
        return self.assignments(self.postfix())

    def assignments(self, target: Expression) -> list[Statement]:
        """`a = b = c` becomes `b = c; a = b`."""
        if (operator := self.take()) not in ASSIGNMENTS:
            raise Unsupported(f"'{operator}' in place of an assignment")
        value = self.expression()
        before = self.assignments(value) if self.peek() == "=" else []
        result = value if operator == "=" else rules.binary(operator[0], target, value)
        rules.require(target.type, result)
        return [*before, Assign(_assigned(target), operator, value)]

    # Expressions.

    def expression(self) -> Expression:
        condition = self.binary(0)
        if not self.accept("?"):
            return condition
        if_true = self.expression()
        self.expect(":")
        return rules.choice(condition, if_true, self.expression())

    def binary(self, level: int) -> Expression:
        if level == len(rules.PRECEDENCE):
            return self.unary()
        left = self.binary(level + 1)
        while self.peek() in rules.PRECEDENCE[level]:
            left = rules.binary(self.take(), left, self.binary(level + 1))
        return left

    def unary(self) -> Expression:
        if self.peek() in ("-", "!", "~"):
            return rules.unary(self.take(), self.unary())
        return self.postfix()

    def postfix(self) -> Expression:
        base = self.primary()
        while self.peek() in (".", "["):
            if self.take() == "[":
                base = Index(shape_of(base.type)[0], base, self.expression())
                self.expect("]")
            elif base.type in VECTORS:
                base = rules.swizzle(base, self.take())
            else:
                name = self.take()
                types = [each.type for each in self.fields(base.type) if each.name == name]
                if not types:
                    raise Unsupported(f".{name} of {base.type}")
                base = Member(types[0], base, name)
        return base

    def fields(self, type: str) -> list[Variable]:
        struct = self.definitions.get(type)
        body = struct.body if isinstance(struct, Struct) else []
        return [each.variable for each in body if isinstance(each, Declare)]

    def primary(self) -> Expression:
        word = self.take()
        if word == "(":
            inner = self.expression()
            self.expect(")")
            is_plain = isinstance(inner, (Name, Literal, Group))  # As a macro's argument may be.
            return inner if is_plain else Group(inner.type, inner)
        if word[:1].isdigit() or word in ("true", "false"):
            return rules.literal(word)
        self.use(word)
        if self.peek() == "(":
            return self.call(word, self.list_of(self.expression))
        if word not in self.variables:
            raise Unsupported(f"'{word}'")
        return Name(self.variables[word].type, self.variables[word])

    def call(self, name: str, arguments: list[Expression]) -> Expression:
        if name in SHAPES:
            return rules.construct(name, arguments)
        if name not in self.definitions:
            return rules.built_in(name, arguments)
        callee = self.definitions[name]
        parameters = callee.parameters if isinstance(callee, Function) else self.fields(name)
        if len(parameters) != len(arguments):
            raise Unsupported(f"{name} with {len(arguments)} arguments")
        for parameter, argument in zip(parameters, arguments):
            rules.require(parameter.type, argument)
        if isinstance(callee, Function):
            return Call(callee.type, callee, arguments)
        return Construct(name, arguments)


def _assigned(target: Expression) -> Expression:
    """Marks the variable that `target` is a part of."""
    part = target
    while isinstance(part, Member) and not (part.base.type in VECTORS and len(part.name) > 1):
        part = part.base
    if not isinstance(part, Name):
        raise Unsupported("an assignment to what is no variable, field or single component")
    part.variable.assigned = True
    return target
