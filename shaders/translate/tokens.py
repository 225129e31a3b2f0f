"""GLSL's preprocessor, as far as the look-ups use it. Unlike a compiler's, it keeps comments."""
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Iterator

from .syntax import Unsupported

TOKEN = re.compile(r"//.*|\d[\w.]*(?:(?<=[\d.]e)[-+]\w+)?|\w+"
                   r"|\+\+|--|&&|\|\||<<=?|>>=?|[-+*/%&|^<>=!]=|\S")


@dataclass(frozen=True)
class Token:
    text: str  # A comment is one token. An empty line or a directive is a token with no text.
    file: str
    line: int


@dataclass
class Macro:
    parameter: str | None
    body: list[str]


class Preprocessor:
    def __init__(self, *definitions: str) -> None:
        self.macros: dict[str, Macro] = {}
        for definition in definitions:
            self.define(definition)

    def read(self, path: Path) -> Iterator[Token]:
        conditions: list[bool] = []
        for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
            place = Token("", path.name, number)
            included = None
            try:
                if directive := re.match(r"\s*#\s*(\w*)\s*(.*?)\s*(//.*)?$", line):
                    included = self.obey(directive[1], directive[2], conditions)
                    yield place
                elif all(conditions):
                    for text in self.expand(TOKEN.findall(line)) or [""]:
                        yield replace(place, text=text)
            except Unsupported as error:
                raise Unsupported(f"{path.name}:{number}: {error}") from None
            if included:
                yield from self.read(path.parent / included)
        if conditions:
            raise Unsupported(f"{path.name}: an #if has no #endif")

    def obey(self, directive: str, rest: str, conditions: list[bool]) -> str | None:
        """Returns the file to include, if any."""
        match directive:
            case "if":
                conditions.append(any(self.holds(term.strip()) for term in rest.split("||")))
            case "ifdef" | "ifndef":
                conditions.append((rest in self.macros) == (directive == "ifdef"))
            case "else" if conditions:
                conditions[-1] = not conditions[-1]
            case "endif" if conditions:
                conditions.pop()
            case "define" | "include" | "error" if not all(conditions):
                pass
            case "define":
                self.define(rest)
            case "include":
                return rest.strip('"')
            case _:
                raise Unsupported(f"#{directive} {rest}")
        return None

    def holds(self, term: str) -> bool:
        test = re.fullmatch(r"(!?)defined\((\w+)\)", term)
        if not test:
            raise Unsupported(f"the condition {term}")
        return (test[2] in self.macros) != bool(test[1])

    def define(self, definition: str) -> None:
        parts = re.fullmatch(r"(\w+)(?:\((\w+)\))?( .*)?", definition)
        if not parts:
            raise Unsupported(f"the macro {definition}")
        self.macros[parts[1]] = Macro(parts[2], TOKEN.findall(parts[3] or ""))

    def expand(self, words: list[str]) -> list[str]:
        expanded: list[str] = []
        rest = iter(words)
        for word in rest:
            macro = self.macros.get(word)
            if not macro:
                expanded.append(word)
                continue
            argument = _take_argument(word, rest) if macro.parameter else []
            expanded += self.expand([each for part in macro.body
                                     for each in (argument if part == macro.parameter else [part])])
        return expanded


def _take_argument(macro: str, words: Iterator[str]) -> list[str]:
    taken: list[str] = []
    for word in words:
        taken.append(word)
        if taken[0] == "(" and taken.count("(") == taken.count(")"):
            return taken[1:-1]
    raise Unsupported(f"{macro} needs its argument on the same line")
