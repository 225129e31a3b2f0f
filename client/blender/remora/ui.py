"""The panel in the 3D view's sidebar, and its buttons."""

import textwrap
from typing import Any

import bpy

from . import sharing
from .preferences import preferences_of

# Blender's labels don't wrap. These are in pixels at a scale of 1; less cuts lines off.
CHARACTER_WIDTH = 6.2
MARGIN_WIDTH = 70
# More make the panel slow to draw. The rest can be copied.
SHOWN_NOTES = 20


class REMORA_OT_share(bpy.types.Operator):  # type: ignore[misc]
    """Replace the world on the server with this scene, open its link, and send changes"""

    bl_idname = "remora.share"
    bl_label = "Share"

    def execute(self, context: Any) -> set[str]:
        preferences = preferences_of(context)
        try:
            address = preferences.address()
        except ValueError as error:
            sharing.stop(str(error))
            return {"CANCELLED"}
        if not address.is_loopback and not getattr(bpy.app, "online_access", True):
            sharing.stop("Switch on Allow Online Access, under System in the preferences")
            return {"CANCELLED"}
        sharing.start(address, preferences.link_can_edit)
        return {"FINISHED"}


class SharingOperator(bpy.types.Operator):  # type: ignore[misc]
    """A button of the sharing that is under way."""

    @classmethod
    def poll(cls, _context: Any) -> bool:
        return sharing.current is not None

    def execute(self, context: Any) -> set[str]:
        if sharing.current:
            self.act(context, sharing.current)
        return {"FINISHED"}

    def act(self, context: Any, current: sharing.Sharing) -> None:
        raise NotImplementedError


class REMORA_OT_replace(SharingOperator):
    """Discard the scene and all the edits that the world has now"""

    bl_idname = "remora.replace"
    bl_label = "Replace"

    def act(self, context: Any, current: sharing.Sharing) -> None:
        current.session.consent()


class REMORA_OT_stop(SharingOperator):
    """Send no more changes. The world and its link stay"""

    bl_idname = "remora.stop"
    bl_label = "Stop"

    def act(self, context: Any, current: sharing.Sharing) -> None:
        sharing.stop()


class REMORA_OT_open_link(SharingOperator):
    """Open the world in a browser"""

    bl_idname = "remora.open_link"
    bl_label = "Open Link"

    def act(self, context: Any, current: sharing.Sharing) -> None:
        current.open_link()


class REMORA_OT_copy_link(SharingOperator):
    """Copy the link to the world"""

    bl_idname = "remora.copy_link"
    bl_label = "Copy Link"

    def act(self, context: Any, current: sharing.Sharing) -> None:
        context.window_manager.clipboard = current.link()


class REMORA_OT_copy_notes(SharingOperator):
    """Copy the whole list of what could not be translated"""

    bl_idname = "remora.copy_notes"
    bl_label = "Copy List"

    def act(self, context: Any, current: sharing.Sharing) -> None:
        context.window_manager.clipboard = "\n".join(current.status().notes)


def _paragraph(layout: Any, context: Any, text: str, icon: str) -> None:
    pixels = context.region.width / (context.preferences.system.ui_scale or 1) - MARGIN_WIDTH
    column = layout.column(align=True)
    column.scale_y = 0.8
    for number, line in enumerate(textwrap.wrap(text, max(int(pixels / CHARACTER_WIDTH), 10))):
        column.label(text=line, icon="BLANK1" if number else icon, translate=False)


class VIEW3D_PT_remora(bpy.types.Panel):  # type: ignore[misc]
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Remora"
    bl_label = "Remora"

    def draw(self, context: Any) -> None:
        layout, preferences = self.layout, preferences_of(context)
        current, status = sharing.current, sharing.status
        settings = layout.column()
        settings.enabled = current is None
        for name in ("server", "world", "link_can_edit"):
            settings.prop(preferences, name)

        if not current:
            layout.operator("remora.share", icon="URL")
            if status:
                _paragraph(layout.box(), context, status.text, status.icon)
            _paragraph(layout, context, (
                f'Share replaces the scene and all the edits of the world "{preferences.world}", '
                "for everyone who uses it."), "INFO")
        elif current.session.occupant:
            _paragraph(layout.box(), context, (
                f"The world holds {current.session.occupant}. To replace it discards that scene "
                "and its edits."), "QUESTION")
            row = layout.row()
            row.operator("remora.replace")
            row.operator("remora.stop", text="Cancel")
        else:
            if status:
                _paragraph(layout.box(), context, status.text, status.icon)
            row = layout.row(align=True)
            row.enabled = bool(current.session.link)
            row.operator("remora.open_link")
            row.operator("remora.copy_link")
            layout.operator("remora.stop")


class VIEW3D_PT_remora_notes(bpy.types.Panel):  # type: ignore[misc]
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Remora"
    bl_label = "Not Translated"

    @classmethod
    def poll(cls, _context: Any) -> bool:
        return bool(sharing.status and sharing.status.notes)

    def draw(self, context: Any) -> None:
        notes = sharing.status.notes if sharing.status else ()
        for note in notes[:SHOWN_NOTES]:
            _paragraph(self.layout, context, note, "DOT")
        if len(notes) > SHOWN_NOTES:
            self.layout.label(text=f"And {len(notes) - SHOWN_NOTES:,} more")
        self.layout.operator("remora.copy_notes", icon="COPYDOWN")


classes = (
    REMORA_OT_share,
    REMORA_OT_replace,
    REMORA_OT_stop,
    REMORA_OT_open_link,
    REMORA_OT_copy_link,
    REMORA_OT_copy_notes,
    VIEW3D_PT_remora,
    VIEW3D_PT_remora_notes,
)
