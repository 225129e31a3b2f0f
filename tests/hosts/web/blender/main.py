"""Installs the add-on from its zip, and runs what `run` was asked for."""

import importlib
import sys
import unittest
from pathlib import Path

import bpy

HERE = Path(__file__).resolve().parent


def main() -> None:
    sys.path.insert(0, str(HERE))
    names = sys.argv[sys.argv.index("--") + 1:]
    harness = importlib.import_module("harness")
    if not bpy.app.background:
        harness.play(importlib.import_module(names[0]).script)
        return
    harness.install()
    names = names or sorted(path.stem for path in HERE.glob("*_test.py"))
    tests = unittest.defaultTestLoader.loadTestsFromNames(names)
    result = unittest.TextTestRunner(verbosity=2).run(tests)
    sys.exit(0 if result.wasSuccessful() and result.testsRun else 1)


main()
