"""`python3 -m translate LANGUAGE`, in shaders/."""
import argparse
import sys
from pathlib import Path

from .godot import Godot
from .hlsl import Hlsl
from .library import read_library
from .metal import Metal
from .syntax import Unsupported
from .wgsl import Wgsl
from .writer import Writer

LANGUAGES: dict[str, type[Writer]] = {"godot": Godot, "hlsl": Hlsl, "metal": Metal, "wgsl": Wgsl}


def main() -> None:
    parser = argparse.ArgumentParser(prog="translate", description="Translates remora.glsl.")
    parser.add_argument("language", choices=LANGUAGES)
    parser.add_argument("--source", type=Path, default=Path(__file__).parents[1] / "remora.glsl")
    parser.add_argument("--out", type=Path, help="the file to write; by default it prints")
    arguments = parser.parse_args()
    try:
        text = LANGUAGES[arguments.language]().file(read_library(arguments.source)).encode()
        if arguments.out:
            arguments.out.write_bytes(text)
        else:
            sys.stdout.buffer.write(text)
    except (Unsupported, OSError) as error:
        sys.exit(f"Can't translate to {arguments.language}: {error}")


main()
