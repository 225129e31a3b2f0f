"""The Metal Shading Language.

It has no global resources. So a function that reads the table or the probes takes them as its first
parameters, and is a template over their types.
"""
from .library import LOAD_PROBE_WORD, LOAD_ROW, Library
from .rules import widened
from .syntax import SHAPES, VECTORS, BuiltIn, Call, Constant, Construct, Function
from .writer import Writer

RESOURCES = {"table": LOAD_ROW, "probes": LOAD_PROBE_WORD}


def _resources(function: Function) -> list[str]:
    return [name for name, load in RESOURCES.items()
            if load is function or load.name in function.uses]


class Metal(Writer):
    TEMPLATE = "remora.metal.in"
    TYPES = {type: f"{scalar}{size}" for type, (scalar, size) in VECTORS.items()}
    BUILT_INS = {"findLSB": "RemoraFindLsb({arguments})",
                 "uintBitsToFloat": "as_type<{type}>({arguments})",
                 "unpackHalf2x16": "float2(as_type<half2>({arguments}))"}
    RESERVED = set(RESOURCES) | set("""
        all and any as_type auto catch char compl constant constexpr delete device explicit export
        fragment friend kernel mutable new not operator or private protected ray_data register
        signed thread threadgroup throw try typename vertex virtual visible xor""".split())
    COMPARES_COMPONENTS = True

    def parts(self, library: Library) -> dict[str, str]:
        names = [function.name for function in library.public]
        return super().parts(library) | {
            "exports": "\n".join(f"using remora::{name};" for name in names)}

    def constant(self, constant: Constant) -> str:
        return f"constexpr constant {self.typed(constant.variable)}"

    def function(self, function: Function) -> list[str]:
        head, *rest = super().function(function)
        if types := ", ".join(f"typename {name.title()}" for name in _resources(function)):
            return [f"template <{types}>", head, *rest]
        return ["inline " + head, *rest]

    def parameters(self, function: Function) -> list[str]:
        resources = [f"{name.title()} {name}" for name in _resources(function)]
        return resources + super().parameters(function)

    def arguments(self, call: Call) -> list[str]:
        return _resources(call.function) + super().arguments(call)

    def construct(self, construct: Construct) -> str:
        if construct.type in SHAPES:
            return super().construct(construct)
        return f"{construct.type}{{{self.listed(construct.arguments)}}}"

    def built_in(self, call: BuiltIn) -> str:
        return super().built_in(widened(call))
