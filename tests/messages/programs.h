// What the tests of messages give to the programs, and expect back.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <string>

#include "tests/support/server_process.h"

namespace remora::test {

inline constexpr const char* kOnePoint = "x,y,z,nx,ny,nz\n0.03,0.03,0.03,0,1,0\n";

// A scene of one triangle with a texture. Both arguments go into JSON strings as they are.
inline std::string TriangleGltf(const std::string& buffer_uri, const std::string& image_uri) {
  return R"({"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
    "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0}]}],
    "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
    "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"},
                  {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC2"}],
    "bufferViews": [{"buffer": 0, "byteLength": 36}], "textures": [{"source": 0}],
    "buffers": [{"byteLength": 36, "uri": ")" +
         buffer_uri + R"("}], "images": [{"uri": ")" + image_uri + R"("}]})";
}

inline std::string TriangleBuffer() {
  const float corners[9] = {0, 0, 0, 0, 0, 1, 1, 0, 0};
  return {reinterpret_cast<const char*>(corners), sizeof corners};
}

// The program fails, with nothing on stdout and one line on stderr that has both texts.
inline void ExpectRefusal(const Arguments& command, const std::string& file,
                          const std::string& cause) {
  SCOPED_TRACE(testing::PrintToString(command));
  const Outcome outcome = RunProgram(command);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, testing::HasSubstr(file));
  EXPECT_THAT(outcome.err, testing::HasSubstr(cause));
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
}

}  // namespace remora::test
