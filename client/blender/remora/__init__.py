"""Shares a scene as a link to a Remora server, and keeps it up to date.

Blender's handlers (`sharing`) tell `scene.follower` what has changed. It reads that in short
slices of the main thread, as `things`. `server.ledger` compares those with what was sent, and the
two threads of `server.session` send the difference. The first send is a change like any other.
"""

import bpy

from . import preferences, sharing, ui

# For Blender before 4.2. Later ones read blender_manifest.toml.
bl_info = {
    "name": "Remora",
    "author": "The Remora authors",
    "blender": (3, 4, 0),
    "location": "3D Viewport > Sidebar > Remora",
    "description": "Share a scene as a link, lit by a Remora server as you work",
    "category": "Lighting",
}

classes = (preferences.RemoraPreferences, *ui.classes)


def register() -> None:
    for cls in classes:
        bpy.utils.register_class(cls)


def unregister() -> None:
    sharing.unregister()
    for cls in reversed(classes):
        bpy.utils.unregister_class(cls)
