"""What a translation holds: the functions of remora.glsl itself, and all that they use."""
from dataclasses import dataclass
from pathlib import Path

from .parser import Parser
from .syntax import Definition, Function, Unsupported, Variable
from .tokens import Preprocessor

# The look-ups read their bytes through these two, which each language provides in its own way.
LOAD_ROW = Function(name="RemoraLoadRow", type="uvec4", parameters=[Variable("uint", "i")], body=[])
LOAD_PROBE_WORD = Function(name="RemoraLoadProbeWord", type="uint",
                           parameters=[Variable("uint", "i")], body=[])


@dataclass
class Library:
    """Each definition stands after those that it uses."""
    light: list[Definition]
    reflections: list[Definition]  # What only reflections need.
    public: list[Function]


def read_library(source: Path) -> Library:
    preprocessor = Preprocessor(f"REMORA_LOAD_ROW(i) {LOAD_ROW.name}(i)",
                                f"REMORA_LOAD_PROBE_WORD(i) {LOAD_PROBE_WORD.name}(i)")
    definitions = Parser(preprocessor.read(source), [LOAD_ROW, LOAD_PROBE_WORD]).parse()
    for each in definitions:
        if not each.name.startswith(("Remora", "kRemora")):
            raise Unsupported(f"{each.file}:{each.line}: {each.name} may collide with an engine's "
                              "names; begin it with Remora or kRemora")
    public = [each for each in definitions
              if isinstance(each, Function) and each.file == source.name]
    light = _needed_by([each for each in public if LOAD_PROBE_WORD.name not in each.uses])
    reflections = _needed_by(public) - light
    return Library([each for each in definitions if each.name in light],
                   [each for each in definitions if each.name in reflections], public)


def _needed_by(functions: list[Function]) -> set[str]:
    return {name for function in functions for name in (function.name, *function.uses)}
