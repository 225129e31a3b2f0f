"""Keeps a world on a server equal to a set of things, on threads that never touch `bpy`."""
