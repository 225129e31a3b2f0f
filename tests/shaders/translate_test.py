"""What shaders/translate refuses, and how it writes what the languages say differently.

Its real output is run by tests/client/shaders and by the web library's browser tests.
"""
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SHADERS = Path(__file__).resolve().parents[2] / "shaders"
LANGUAGES = ["hlsl", "metal", "wgsl"]
PUBLIC = ["RemoraSample", "RemoraSampleAt", "RemoraSampleAir", "RemoraViewFootprint",
          "RemoraReflect", "RemoraReflectAt", "RemoraReflectLit"]


def translate(language: str, source: str | None = None) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-B", "-m", "translate", language]
        if source:
            path = Path(folder, "test.glsl")
            path.write_text(source)
            command += ["--source", str(path)]
        return subprocess.run(command, cwd=SHADERS, capture_output=True, text=True, timeout=600)


def function(body: str) -> str:
    return f"struct RemoraS {{ int n; }};\nint RemoraF(int i, vec3 v, RemoraS s) {{ {body} }}"


class Translation(unittest.TestCase):
    def refuses(self, language: str, source: str, cause: str) -> None:
        with self.subTest(source):
            result = translate(language, source)
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertRegex(result.stderr, rf"^Can't translate to \w+: test.glsl:2: .*{cause}")

    def test_refuses_what_it_might_get_wrong(self) -> None:
        for body, cause in [("return i % 3;", "'%'"),
                            ("v = mod(v, v);", "the function mod"),
                            ("mat3 m;", "mat3"),
                            ("v = v * i;", "convert it explicitly"),
                            ("v = max(1.0, v);", "convert it explicitly"),
                            ("v.xy = v.yx;", "an assignment"),
                            ("v = v.rgb;", r"\.rgb"),
                            ("return i++;", r"'\+\+'"),
                            ("return 010;", "the number 010"),
                            ("s = i > 0 ? s : s;", "RemoraS"),
                            ("switch (i) {}", "switch"),
                            ("return RemoraF(i, v, s);", "the function RemoraF"),
                            ("/* No. */", "'/'")]:
            self.refuses("wgsl", function(body), cause)
        for source, cause in [("int RemoraF(inout int i) { return i; }", "inout"),
                              ("const float kPi = 3.14;", "kPi may collide"),
                              ("#pragma once", "#pragma"),
                              ("#define REMORA_F(a, b) a", "the macro")]:
            self.refuses("wgsl", "\n" + source, cause)
        self.refuses("hlsl", function("s = RemoraS(1);"), "constructor")
        for language in LANGUAGES:
            self.refuses(language, function("return int(packHalf2x16(v.xy));"), "packHalf2x16")

    def test_writes_each_languages_own_forms(self) -> None:
        source = function("bool same = v == vec3(i); int from = same ? i << 1 | i : -i;"
                          "int point = from; int device = point; return device;")
        for language, lines in {
            "hlsl": ["all(v == float(i).xxx)", "int point_ = from;"],
            "metal": ["all(v == float3(float(i)))", "return device_;"],
            "wgsl": ["all(v == vec3f(f32(i)))", "let from_ = select(-i, (i << 1u) | i, same);"],
        }.items():
            text = translate(language, source).stdout
            for line in lines:
                self.assertIn(line, text)

    def test_hlsl_shifts_no_number_of_open_type(self) -> None:
        """DXC warns of `1 << n`."""
        text = translate("hlsl", function("return (1 << i) + int(1u << i);")).stdout
        self.assertIn("return (int(1) << i) + int(1u << i);", text)
        self.assertNotRegex(translate("hlsl").stdout, r"\b\d+ (<<|>>)")

    def test_an_endless_loop_is_followed_by_a_return(self) -> None:
        """wgpu refuses a function without it, and Chromium warns unless the loop has a test."""
        text = translate("wgsl", function("for (;; ++i) if (i > 3) return i;")).stdout
        self.assertRegex(text, r"for \(; true; i\+\+\) \{[^/]*\n  \}\n  return 0;")

    def test_the_look_ups_keep_their_names_and_comments(self) -> None:
        for language in LANGUAGES:
            text = translate(language).stdout
            self.assertTrue(text.isascii())
            self.assertLessEqual(max(map(len, text.splitlines())), 100)
            for name in PUBLIC:
                self.assertRegex(text, rf"\n// .*\n(template.*\n)?\w[\w ]* {name}\(")


if __name__ == "__main__":
    unittest.main()
