"""Translates remora.glsl into other shading languages, with its names and its comments.

    remora.glsl -> tokens.py -> parser.py -> library.py -> a Writer -> remora.hlsl, ...

It knows only the GLSL that the look-ups use, and refuses all else. To add a language, derive from
`Writer` and list the class in __main__.py.
"""
