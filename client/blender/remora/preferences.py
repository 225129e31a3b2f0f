"""The add-on's preferences. A token is kept in memory alone, so that no file of Blender has it."""

from contextlib import suppress
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from .server.address import Address, parse

DEFAULT_SERVER = "127.0.0.1:7402"

_tokens: dict[str, str] = {}  # By the server's address, so that no other server gets one.


def _split_link(self: Any, _context: Any) -> None:
    if "#" not in self.server:
        return
    text, self.server = self.server, self.server.partition("#")[0]
    with suppress(ValueError):  # Share reports it.
        link = parse(text)
        self.server, self.world = link.url, link.world or "default"
        _tokens[link.url] = link.token


class RemoraPreferences(bpy.types.AddonPreferences):  # type: ignore[misc]
    bl_idname = __package__

    # Blender's `name: Property()` is no type, and so would not pass a type checker.
    __annotations__ = {
        "server": StringProperty(
            name="Server", default=DEFAULT_SERVER, update=_split_link,
            description="The server's --web address, or a whole link from `remora share --edit`"),
        "world": StringProperty(
            name="World", default="default", description="The world that the scene replaces"),
        "token_file": StringProperty(
            name="Token File", subtype="FILE_PATH",
            description="Holds an editor's token, for when no link has been pasted"),
        "ca_file": StringProperty(
            name="CA File", subtype="FILE_PATH",
            description="Certificates in PEM to trust for https, in place of the system's"),
        "link_can_edit": BoolProperty(
            name="Link Can Edit", description="Let those who have the link edit the world"),
    }

    def address(self) -> Address:
        """Raises a ValueError that is for the user."""
        url = parse(self.server).url
        return Address(url, self.world or "default", _tokens.get(url, ""),
                       bpy.path.abspath(self.token_file), bpy.path.abspath(self.ca_file))

    def draw(self, _context: Any) -> None:
        layout = self.layout
        layout.use_property_split = True
        for name in ("server", "world", "token_file", "ca_file", "link_can_edit"):
            layout.prop(self, name)
        layout.label(text="A pasted link's token is forgotten when Blender quits", icon="INFO")


def preferences_of(context: Any) -> RemoraPreferences:
    preferences: RemoraPreferences = context.preferences.addons[__package__].preferences
    return preferences
