// A file of the wrong kind is named as such, wherever it is given.
#include "proto/wording/wrong_kind.h"

#include "proto/files/cache_file.h"
#include "tests/messages/programs.h"

namespace remora::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

constexpr const char* kLfsPointer =
    "version https://git-lfs.github.com/spec/v1\n"
    "oid sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef\nsize 12345\n";
constexpr const char* kWebPage = "\n<!DOCTYPE html>\n<html><title>Sign in</title></html>\n";
constexpr const char* kNoEdits = R"({"version": 1, "edits": []})";

std::string Utf16(std::string_view ascii, bool big_endian = false) {
  std::string text;
  for (const char c : ascii) text += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return text;
}

std::string Worded(const std::string& file, FileKind wanted) {
  return std::string(NameWrongKind("a", file, wanted, absl::UnknownError("unknown")).message());
}

TEST(WrongKindTest, NamesEachKindAndWhatToDo) {
  const std::string zip = "PK\3\4" + std::string(26, '\0');
  const std::string cases[][3] = {
      {"", "a is empty", "again"},
      {"\xef\xbb\xbf\r\n", "a is empty", "again"},
      {kLfsPointer, "a Git LFS pointer", "git lfs pull"},
      {kWebPage, "an HTML page", "download"},
      {"BLENDER-v304", "a Blender file", "export"},
      {"\x28\xb5\x2f\xfd\x60", "a compressed Blender file", "export"},
      {"\x1f\x8b\x08\0"s, "a compressed Blender file", "export"},
      {"Kaydara FBX Binary  \0"s, "an FBX file", "export"},
      {"; FBX 7.4.0 project file\n", "an FBX file", "export"},
      {"# Blender\no Cube\nv 1 1 1\n", "OBJ", "export"},
      {"PXR-USDC\0"s, "a USD file", "export"},
      {"#usda 1.0\n", "a USD file", "export"},
      {zip + "room.usdc", "a USDZ file", "export"},
      {zip + "room.gltf", "a zip archive", "unpack"},
      {zip + "xl/workbook.xml", "a spreadsheet", "CSV UTF-8"},
      {zip + "mimetypeapplication/vnd.oasis.opendocument.spreadsheet", "a spreadsheet", "CSV"},
      {"\xd0\xcf\x11\xe0\xa1\xb1", "Excel", "CSV UTF-8"},
      {"\xff\xfe" + Utf16(kNoEdits), "is UTF-16", "save it as UTF-8"},
      {"\xfe\xff" + Utf16(kNoEdits, true), "is UTF-16", "save it as UTF-8"},
      {Utf16(kNoEdits), "is UTF-16", "save it as UTF-8"},
      {Utf16(kNoEdits, true), "is UTF-16", "save it as UTF-8"},
      {"\xff\xfe\0\0{\0\0\0"s, "is UTF-32", "save it as UTF-8"},
      {CacheWriter({}).Serialize(), "a Remora cache file", "--cache"},
      {"SQLite format 3\0"s, "store of edits", "--cache"},
      {kNoEdits, "an edits file", "--edits"},
      {"glTF\2\0\0\0"s, "a glTF scene", ".glb"},
      {TriangleGltf("a.bin", "a.png"), "a glTF scene", ".glb"},
      {"\x89PNG\r\n", "an ordinary image", ".hdr"},
      {"#?RADIANCE\n", "an HDR image", "panorama"},
      {"# Ours.\n[[token]]\nsecret = 'a'\n", "tokens file", "--tokens"},
      {"[worlds.a]\n", "config file", "--config"},
      {kOnePoint, "a table of points", "--points"}};
  for (const auto& [file, kind, advice] : cases) {
    EXPECT_THAT(Worded(file, FileKind::kPem), testing::AllOf(HasSubstr(kind), HasSubstr(advice)));
  }
}

TEST(WrongKindTest, LeavesOtherErrorsAlone) {
  EXPECT_EQ(Worded(R"({"version": 1, "edits": [)", FileKind::kEdits), "unknown");
  EXPECT_EQ(Worded(R"({"nodes": [{"name": "edits"}]})", FileKind::kScene), "unknown");
  EXPECT_EQ(Worded(TriangleBuffer(), FileKind::kScene), "unknown");
  EXPECT_EQ(Worded(Utf16("16-bit indices"), FileKind::kBuffer), "unknown");
}

class WrongFileTest : public testing::Test {
 protected:
  const TemporaryFolder folder_;
  const std::string points_ = folder_.Write("points.csv", kOnePoint);
  const std::string out_ = folder_ / "out.remora";
};

TEST_F(WrongFileTest, WhereverAFileIsTaken) {
  const auto server = ServerProcess::Start({"--empty"}).value();
  const std::string& address = server->address();
  for (const auto& [bytes, kind] : {std::pair<std::string, std::string>{kLfsPointer, "Git LFS"},
                                    {"BLENDER-v304\0\0"s, "a Blender file"},
                                    {Utf16(kNoEdits), "UTF-16"},
                                    {"", "is empty"}}) {
    const std::string file = folder_.Write("given", bytes);
    for (const Arguments& command : std::vector<Arguments>{
             {"remora-server", file},
             {"remora-server", "--empty", "--edits", file},
             {"remora-server", "--empty", "--sky-panorama", file},
             {"remora-server", "--config", file},
             {"remora-server", "--empty", "--tokens", file, "--listen", "127.0.0.1:0"},
             {"remora-bake", file, "--out", out_},
             {"remora-bake", "--out", file},
             {"remora", "probe", file, "--points", points_},
             {"remora", "probe", address, "--points", file},
             {"remora", "push", address, file},
             {"remora", "pull", address, "--out", file},
             {"remora", "edit", address, "--file", file},
             {"remora", "edit", address, "--add-model", file},
             {"remora", "edit", address, "--panorama-file", file},
             {"remora", "stats", address, "--token-file", file},
             {"remora", "stats", address, "--tls-ca", file},
             {"remora", "token", "--world", "a", "--key-file", file}}) {
      ExpectRefusal(command, file, kind);
    }
    EXPECT_EQ(ReadFile(file), bytes);
  }
}

TEST_F(WrongFileTest, RemorasOwnInTheWrongPlace) {
  const std::string cache = folder_.Write("a.remora", CacheWriter({}).Serialize());
  const std::string edits = folder_.Write("edits.json", kNoEdits);
  const std::string scene = folder_.Write("a.gltf", TriangleGltf("a.bin", "a.png"));
  ExpectRefusal({"remora-server", cache}, cache, "is a Remora cache file, not a glTF scene");
  ExpectRefusal({"remora-server", edits}, edits, "is an edits file, not a glTF scene");
  ExpectRefusal({"remora-server", "--edits", scene}, scene, "is a glTF scene, not an edits file");
  ExpectRefusal({"remora-server", "--empty", "--cache", edits}, edits,
                "is an edits file, not a Remora cache file");
}

TEST_F(WrongFileTest, InPlaceOfAScenesBufferOrImage) {
  const std::string scene = folder_.Write("a.gltf", TriangleGltf("a.bin", "a.png"));
  folder_.Write("a.png", kLfsPointer);
  // Both are longer than the buffer that they stand for.
  folder_.Write("a.bin", kLfsPointer);
  ExpectRefusal({"remora-bake", scene, "--out", out_}, "\"a.bin\"", "is a Git LFS pointer");
  folder_.Write("a.bin", kWebPage);
  ExpectRefusal({"remora-bake", scene, "--out", out_}, "\"a.bin\"", "is an HTML page");
  folder_.Write("a.bin", TriangleBuffer());
  EXPECT_THAT(ServerProcess::Start({scene}).value()->Stop().err,
              HasSubstr("\"a.png\" is a Git LFS pointer"));
}

}  // namespace
}  // namespace remora::test
