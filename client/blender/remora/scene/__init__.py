"""Turns the data of Blender into things, on the main thread and in short steps."""
