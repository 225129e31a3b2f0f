"""Taking a world over, its link, tokens and TLS, and what happens when things go wrong."""

import os
import subprocess
import threading
from typing import Any
from unittest import mock

import bpy
import props
from harness import PACKAGE, Server, SharingTest, module, opened_links, preferences, status

TOKEN = "the-secret-of-an-editor"


class OccupiedWorld(SharingTest):
    flags = ("--sky", "9,9,9", "--unit-scale", "2", "--light-scale", "5", "--baked-light", "*")

    def ask(self) -> None:
        bpy.ops.remora.share()
        self.wait(lambda: self.sharing.current.session.occupant)

    def test_it_is_replaced_only_with_consent_and_flags_leave_no_trace(self) -> None:
        self.server.remora("edit", "--add-light", "Torch")
        props.cube()
        props.lamp(energy=4)
        self.ask()
        bpy.ops.remora.stop()
        self.assertIn("Torch", self.server.scene().named("lights"))
        self.ask()
        bpy.ops.remora.replace()
        scene = self.sync()
        self.assertEqual([list(scene.named(kind)) for kind in ("nodes", "lights", "cameras")],
                         [["Cube"], ["Lamp"], []])
        self.assertEqual((scene.sky.radiance_nits.r, scene.lights.values.baked), (0, False))
        self.assertAlmostEqual(scene.lights.values.intensity, 217.4, 1)
        props.assert_same_shape(self.server)
        self.share()  # Its own scene needs no consent.

    def test_a_restart_gets_all_again(self) -> None:
        cube = props.cube()
        self.ask()
        bpy.ops.remora.replace()
        self.sync()
        self.server.stop()
        self.wait(lambda: "Trying again" in status())
        cube.location.x = 5
        props.lamp()
        self.wait(lambda: not self.sharing.current.follower.backlog)
        self.server.start()
        self.wait(lambda: "Lamp" in (lights := self.server.scene().named("lights"))
                  and "Sun" not in lights)
        self.sync()
        props.assert_same_shape(self.server)


class Link(SharingTest):
    def test_no_server(self) -> None:
        self.server.stop()
        bpy.ops.remora.share()
        self.assertIn(f"Can't reach {self.server.url}", self.ending())
        self.server.start()

    def test_wrong_settings(self) -> None:
        for server, world, words in (
                (self.server.grpc, "default", "--web"), (self.server.url + "/x", "default", "404"),
                (self.server.url, "nowhere", "nowhere"), ("ftp://", "default", "HOST:PORT")):
            preferences().server, preferences().world = server, world
            bpy.ops.remora.share()
            self.assertIn(words, self.ending())

    def test_a_lost_answer_is_applied_once_and_nothing_else_is_sent(self) -> None:
        props.cube()
        self.share()
        self.server.remora("edit", "--add-light", "Torch")
        connection = module("server.connection").Connection
        finish, losses = connection.finish, [1]

        def lose_answer(self: Any) -> Any:
            answer = finish(self)
            if "ids" in answer and losses and losses.pop():
                self.interrupt()
                self.receive()
            return answer

        self.patch(connection, "finish", lose_answer)
        props.lamp()
        self.assertEqual(sorted(light.name for light in self.sync()["lights"]), [b"Lamp", b"Torch"])
        self.assertEqual(self.edits(), ["addLight", "addLight"])

    def test_a_lamp_moves_while_a_mesh_is_uploaded(self) -> None:
        lamp = props.lamp()
        self.share()
        began, may_end = threading.Event(), threading.Event()
        self.addCleanup(may_end.set)
        asset = module("assets").Asset
        chunks = asset.chunks

        def slow_chunks(self: Any) -> Any:
            began.set()
            may_end.wait()
            return chunks(self)

        self.patch(asset, "chunks", slow_chunks)
        props.cube()
        self.wait(began.is_set)
        lamp.location.x = 7
        self.wait(lambda: self.server.scene().lights.values.position_m.x == 7)
        self.assertIn("uploading", status())
        may_end.set()
        self.assertEqual(len(self.sync()["nodes"]), 1)

    def test_edits_of_others_stay_until_blender_changes_the_same(self) -> None:
        cube, lamp = props.cube(), props.lamp()
        self.share()
        self.server.remora("edit", "--light", "Lamp", "--intensity", "5")
        self.server.remora("edit", "--node", "Cube", "--remove", "--with-content")
        lamp.location.x = cube.location.x = 1
        self.assertEqual(self.sync().lights.values.intensity, 5)
        props.assert_same_shape(self.server)
        self.assertEqual(self.notes(), "")

    def test_another_sharing_ends_this_one(self) -> None:
        self.share()
        other = module("server.session").Session(preferences().address(), "other.blend", False)
        self.addCleanup(other.stop)
        self.assertIn("other.blend", self.ending())

    def test_the_same_file_goes_on_and_another_does_not(self) -> None:
        cube = props.cube()
        self.share()
        path = str(self.folder / "room.blend")
        bpy.ops.wm.save_as_mainfile(filepath=path)
        cube.data.vertices[0].co.z = -4
        props.cube("Other")
        self.sync()
        bpy.ops.wm.open_mainfile(filepath=path)
        self.sync()
        props.assert_same_shape(self.server)
        bpy.ops.wm.read_homefile(use_factory_startup=True)
        self.assertIn("another file", self.ending())
        self.assertEqual(self.server.scene()["lights"], [])

    def test_switching_the_add_on_off_leaves_nothing_running(self) -> None:
        handlers = list(bpy.app.handlers.depsgraph_update_post)
        self.share()
        bpy.ops.preferences.addon_disable(module=PACKAGE)
        try:
            self.wait(lambda: not any("Remora" in t.name for t in threading.enumerate()))
            self.assertEqual(list(bpy.app.handlers.depsgraph_update_post), handlers)
            self.assertFalse(bpy.app.timers.is_registered(self.sharing.tick))
        finally:
            bpy.ops.preferences.addon_enable(module=PACKAGE)

    def test_a_fault_on_the_main_thread_ends_the_sharing_and_is_shown(self) -> None:
        self.share()
        bpy.app.handlers.frame_change_post.clear()
        self.patch(self.sharing.current, "work", mock.Mock(side_effect=KeyError("Lost")))
        self.assertIn("has failed (KeyError('Lost'))", self.ending())

    def test_loopback_is_reached_past_a_proxy(self) -> None:
        with mock.patch.dict(os.environ, http_proxy=f"http://{self.server.grpc}", no_proxy="x"):
            self.share()


class Guarded(SharingTest):
    def serve(self) -> Server:
        self.ca_file, key, tokens = (str(self.folder / name) for name in ("ca", "key", "tokens"))
        subprocess.run([
            "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
            "-out", self.ca_file, "-keyout", key], check=True, capture_output=True)
        with open(tokens, "w") as file:
            file.write(f'[[token]]\nsecret = "{TOKEN}"\nrole = "editor"\nworlds = ["*"]\n')
        return Server("--empty", "--tls-cert", self.ca_file, "--tls-key", key, "--tokens", tokens,
                      token=TOKEN, ca_file=self.ca_file)

    def paste(self, *flags: str) -> str:
        link = self.server.remora("share", *flags).split()[0]
        preferences().server, preferences().ca_file = link, self.ca_file
        return link

    def role_of(self, link: str) -> Any:
        token = module("server.address").parse(link).token
        address = module("server.address").Address(
            self.server.url, token=token, ca_file=self.ca_file)
        connection = module("server.connection").Connection(address)
        self.addCleanup(connection.close)
        return connection.call("ListWorlds", [{}])["role"]

    def test_an_editors_link_opens_a_viewers_and_is_never_saved(self) -> None:
        token = self.paste("--edit").partition("token=")[2]
        props.cube()
        self.share()
        self.wait(lambda: opened_links)
        self.assertEqual(self.role_of(opened_links[0]), "viewer")
        bpy.ops.wm.save_as_mainfile(filepath=str(self.folder / "room.blend"), compress=False)
        bpy.ops.wm.save_userpref()
        with open(os.path.join(bpy.utils.user_resource("CONFIG"), "userpref.blend"), "rb") as file:
            saved = file.read() + (self.folder / "room.blend").read_bytes()
        self.assertIn(self.server.url.encode(), saved)
        self.assertNotIn(token[-16:].encode(), saved)

    def test_a_token_file_and_a_link_to_edit(self) -> None:
        (self.folder / "token").write_text(TOKEN + "\n")
        settings = preferences()
        settings.token_file, settings.ca_file = str(self.folder / "token"), self.ca_file
        settings.link_can_edit = True
        self.share()
        self.wait(lambda: opened_links)
        self.assertEqual(self.role_of(opened_links[0]), "editor")

    def test_what_is_missing_is_named(self) -> None:
        for ca_file, words in (("", "is not trusted"), (self.ca_file + "x", "read the CA file"),
                               (self.ca_file, "wants a valid token")):
            preferences().ca_file = ca_file
            bpy.ops.remora.share()
            self.assertIn(words, self.ending())
        self.paste()
        bpy.ops.remora.share()
        self.assertIn("This link can't edit", self.ending())
        self.assertEqual(self.server.scene().revision, 0)

    def test_a_link_that_expires_ends_the_sharing(self) -> None:
        self.paste("--edit", "--seconds", "2")
        bpy.ops.remora.share()
        self.assertIn("expired", self.ending())
