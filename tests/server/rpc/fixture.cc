#include "tests/server/rpc/fixture.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <stdexcept>

#include "absl/strings/substitute.h"

namespace remora::test {

std::string WriteGlowingBox(const TemporaryFolder& folder, const std::string& name,
                            int emission_nits, const std::string& light) {
  std::string buffer;
  for (int corner = 0; corner < 8; ++corner) {
    const vec3 position = vec3(corner & 1, corner >> 1 & 1, corner >> 2) - 0.5f;
    buffer.append(reinterpret_cast<const char*>(&position), sizeof position);
  }
  buffer += {0, 1, 3, 0, 3, 2, 4, 7, 5, 4, 6, 7, 0, 5, 1, 0, 4, 5,
             2, 3, 7, 2, 7, 6, 0, 2, 6, 0, 6, 4, 1, 7, 3, 1, 5, 7};
  folder.Write("the box.bin", buffer);
  return folder.Write(name + ".gltf", absl::Substitute(R"({
    "asset": {"version": "2.0"},
    "extensionsUsed": ["KHR_lights_punctual", "KHR_materials_emissive_strength"],
    "extensions": {"KHR_lights_punctual": {"lights": [
      {"name": "$1", "type": "point", "intensity": 0}]}},
    "scenes": [{"nodes": [0, 1]}],
    "nodes": [{"name": "Room", "mesh": 0},
              {"name": "$1", "extensions": {"KHR_lights_punctual": {"light": 0}}}],
    "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1, "material": 0}]}],
    "materials": [{"name": "Glow", "doubleSided": true, "emissiveFactor": [1, 1, 1],
                   "pbrMetallicRoughness": {"baseColorFactor": [0.5, 0.5, 0.5, 1]},
                   "extensions": {"KHR_materials_emissive_strength": {"emissiveStrength": $0}}}],
    "accessors": [{"bufferView": 0, "componentType": 5126, "count": 8, "type": "VEC3",
                   "min": [-0.5, -0.5, -0.5], "max": [0.5, 0.5, 0.5]},
                  {"bufferView": 1, "componentType": 5121, "count": 36, "type": "SCALAR"}],
    "bufferViews": [{"buffer": 0, "byteLength": 96},
                    {"buffer": 0, "byteOffset": 96, "byteLength": 36}],
    "buffers": [{"uri": "the%20box.bin", "byteLength": 132}]
  })",
                                                       emission_nits, light));
}

v1::EditBatch SetGlow(float emission_nits) {
  v1::EditBatch batch;
  v1::SetMaterial& edit = *batch.add_edits()->mutable_set_material();
  edit.mutable_material()->set_name("Glow");
  edit.mutable_emission_nits()->set_r(emission_nits);
  edit.mutable_emission_nits()->set_g(emission_nits);
  edit.mutable_emission_nits()->set_b(emission_nits);
  return batch;
}

ConnectionOptions To(const std::string& address, const std::string& world,
                     const std::string& token) {
  ConnectionOptions options;
  options.address = address;
  options.world = world;
  options.token = token;
  return options;
}

std::unique_ptr<Session> WatchFloor(const ConnectionOptions& server) {
  SessionOptions options;
  options.server = server;
  std::unique_ptr<Session> session = Session::Open(options).value();
  const std::array spots = {SpotRequest{{0, -0.5, 0}, {0, 1, 0}, 0}};
  EXPECT_EQ(session->SetSpots(spots), absl::OkStatus());
  return session;
}

testing::AssertionResult FloorShows(const Session& session, float emission_nits) {
  const float expected_lux = 2 * std::numbers::pi_v<float> * emission_nits;
  CachedLight light;
  const auto right = [&] {
    light = session.Sample({0, -0.5, 0}, {0, 1, 0}, {0, 1, 0}, 0);
    return light.found && std::abs(light.irradiance_lux.y / expected_lux - 1) < 0.05f;
  };
  if (WaitUntil(right)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << light.irradiance_lux.y << " lux, not " << expected_lux
                                     << "; the session says " << session.state().error;
}

absl::StatusOr<std::unique_ptr<Call>> Greet(Connection& connection) {
  std::unique_ptr<Call> call = connection.Start("Subscribe", kPatience);
  v1::ClientMessage hello;
  hello.mutable_hello()->set_brick_format(1);
  call->Write(hello);
  v1::ServerMessage welcome;
  if (call->Read(&welcome)) return call;
  return call->Finish();
}

absl::Status Drain(Call& call) {
  for (v1::StatsRequest anything; call.Read(&anything);) continue;
  return call.Finish();
}

v1::Stats StatsOf(const ConnectionOptions& server) {
  v1::Stats stats;
  EXPECT_EQ(Connection::Create(server).value()->Request("GetStats", v1::StatsRequest(), &stats,
                                                        kPatience),
            absl::OkStatus());
  return stats;
}

bool HasSavedEdits(const std::string& path) {
  const auto file = CacheReader::Open(path);
  return file.ok() && (*file)->cell_count() > 0 &&
         (*file)->ReadAttachment(kEditsAttachment).value().find("Glow") != std::string::npos;
}

testing::AssertionResult FailsWith(const Outcome& outcome, const std::string& cause) {
  if (outcome.status == 1 && outcome.out.empty() && std::ranges::count(outcome.err, '\n') == 1 &&
      outcome.err.find(cause) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "status " << outcome.status << ": " << outcome.out << outcome.err;
}

std::unique_ptr<ServerProcess> ServerTest::StartServer(Arguments arguments) {
  auto server = ServerProcess::Start(std::move(arguments));
  if (!server.ok()) throw std::runtime_error(server.status().ToString());
  return *std::move(server);
}

Outcome ServerTest::Remora(const std::string& command, Arguments arguments) const {
  arguments.insert(arguments.begin(), {"remora", command, address()});
  return RunProgram(std::move(arguments));
}

}  // namespace remora::test
