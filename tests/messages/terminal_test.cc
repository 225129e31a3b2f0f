// Text from a scene stays text in the terminal.
#include "proto/wording/printable.h"
#include "tests/messages/programs.h"

namespace remora::test {
namespace {

using testing::HasSubstr;

TEST(PrintableTest, EscapesWhatSteersATerminal) {
  EXPECT_EQ(Printable("a\x1b]0;b\a\r\nc\x7f"), R"(a\u001b]0;b\u0007\u000d\nc\u007f)");
  EXPECT_EQ(Printable(std::string_view("a\0b", 3)), R"(a\u0000b)");
  EXPECT_EQ(Printable("\xc2\x9b\xc2\x85"), R"(\u009b\u0085)");
  EXPECT_EQ(Printable("\xe2\x80\xae\xe2\x81\xa6\xe2\x80\xa8\xd8\x9c"),
            R"(\u202e\u2066\u2028\u061c)");
  // A lone C1 byte, an overlong ESC, a surrogate and a cut character.
  EXPECT_EQ(Printable("\x9b \xc0\x9b \xed\xa0\x80 \xe2\x80"),
            R"(\x9b \xc0\x9b \xed\xa0\x80 \xe2\x80)");
}

TEST(PrintableTest, KeepsOrdinaryNames) {
  for (const char* name : {"", "Küche \"1\" C:\\a", "灯 مصباح מנורה", "👩\u200d🎨", "Ā\u00a0ě"}) {
    EXPECT_EQ(Printable(name), name);
  }
}

// A title, a C1 colour, a right-to-left override and a second line, as bytes and in JSON.
constexpr const char* kSteering =
    "Tür\x1b]0;t\a\xc2\x9b"
    "31m\xe2\x80\xae\r\nforged";
constexpr const char* kSteeringJson = R"(Tür\u001b]0;t\u0007\u009b31m\u202e\r\nforged)";

void ExpectOnlyText(const std::string& printed) {
  EXPECT_THAT(printed, HasSubstr("Tür"));
  for (const char* raw : {"\x1b", "\a", "\xc2\x9b", "\xe2\x80\xae", "\r", "\nforged"}) {
    EXPECT_THAT(printed, testing::Not(HasSubstr(raw)));
  }
}

class TerminalTest : public testing::Test {
 protected:
  const TemporaryFolder folder_;
  const std::string buffer_ = folder_.Write("a.bin", TriangleBuffer());
  const std::string name_ = std::string(kSteering) + ".gltf";
  // Its texture is missing, which is a warning.
  const std::string scene_ = folder_.Write(name_, TriangleGltf("a.bin", kSteeringJson));
  const std::string broken_ = folder_.Write("broken.gltf", TriangleGltf(kSteeringJson, "a.png"));
};

TEST_F(TerminalTest, InTheServersLogAndTheCommands) {
  for (const char* format : {"plain", "json"}) {
    ExpectOnlyText(RunProgram({"remora-server", broken_, "--log-format", format}).err);
  }
  const auto server = ServerProcess::Start({scene_}).value();
  const std::string& address = server->address();
  ExpectOnlyText(RunProgram({"remora", "worlds", address}).out);
  ExpectOnlyText(RunProgram({"remora", "worlds", address, "--json"}).out);
  for (const std::string& scene : {scene_, broken_}) {
    ExpectOnlyText(RunProgram({"remora", "push", address, scene}).err);
    ExpectOnlyText(RunProgram({"remora", "edit", address, "--add-model", scene}).err);
  }
  Process watch({"remora", "push", address, broken_, "--watch"});
  ASSERT_TRUE(watch.WaitForOutput("the last good scene stays"));
  ExpectOnlyText(watch.err());
  ExpectOnlyText(server->Stop().err);
}

TEST_F(TerminalTest, InTheNotesOnSkippedEdits) {
  std::string gltf = TriangleGltf("a.bin", "a.png");
  gltf.insert(gltf.find(R"("mesh": 0)"), R"("name": ")" + std::string(kSteeringJson) + "\", ");
  const auto server = ServerProcess::Start({folder_.Write("named.gltf", gltf)}).value();
  const std::string& address = server->address();
  ASSERT_EQ(RunProgram({"remora", "edit", address, "--node", kSteering, "--hide"}).status, 0);
  const std::string renamed = folder_.Write("renamed.gltf", TriangleGltf("a.bin", "a.png"));
  ExpectOnlyText(RunProgram({"remora", "push", address, renamed}).err);
  ExpectOnlyText(RunProgram({"remora", "stats", address}).out);
  ExpectOnlyText(RunProgram({"remora", "stats", address, "--json"}).out);
}

TEST_F(TerminalTest, InTheBaker) {
  const std::string out = folder_ / kSteering;
  Arguments bake = {"remora-bake", "--out",       out, "--backend",       "cpu", "--cells",
                    "65536",       "--cell-size", "1", "--settled-error", "0.5"};
  bake.push_back(scene_);
  const Outcome baked = RunProgram(bake);
  ASSERT_EQ(baked.status, 0) << baked.err;
  ExpectOnlyText(baked.out);
  ExpectOnlyText(baked.err);
  // The refusal has the name that the file holds.
  bake.pop_back();
  std::filesystem::rename(out, bake[2] = folder_ / "plain.remora");
  ExpectOnlyText(RunProgram(bake).err);
}

}  // namespace
}  // namespace remora::test
