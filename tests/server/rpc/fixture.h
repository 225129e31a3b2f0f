// A real server, and a scene whose light is known: a closed box whose walls glow.
#pragma once

#include <memory>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/stream/session.h"
#include "remora/v1/service.pb.h"
#include "tests/support/server_process.h"

namespace remora::test {

using absl::StatusCode;
using testing::HasSubstr;

inline constexpr std::chrono::seconds kPatience(kHangTimeoutS);

// Writes NAME.gltf and "the box.bin", and returns the first's path. It has a node "Room", its
// material "Glow" of albedo 0.5, and a dark light named `light`.
std::string WriteGlowingBox(const TemporaryFolder& folder, const std::string& name = "box",
                            int emission_nits = 100, const std::string& light = "Lamp");

v1::EditBatch SetGlow(float emission_nits);

ConnectionOptions To(const std::string& address, const std::string& world = "",
                     const std::string& token = "");

// Wants the light in the middle of the box's floor.
std::unique_ptr<Session> WatchFloor(const ConnectionOptions& server);

// Waits until that light is what the walls' emission makes it, 2 pi times as many lux.
testing::AssertionResult FloorShows(const Session& session, float emission_nits);

// Opens a stream and reads the welcome. Without one, the result is the stream's status.
absl::StatusOr<std::unique_ptr<Call>> Greet(Connection& connection);

// Reads a call to its end.
absl::Status Drain(Call& call);

v1::Stats StatsOf(const ConnectionOptions& server);

// Whether the cache file has light, and an edit of "Glow".
bool HasSavedEdits(const std::string& path);

// A failure with nothing on stdout, and one line on stderr that has `cause`.
testing::AssertionResult FailsWith(const Outcome& outcome, const std::string& cause);

class ServerTest : public testing::Test {
 protected:
  // Throws if it doesn't come up.
  static std::unique_ptr<ServerProcess> StartServer(Arguments arguments);

  void Serve(Arguments arguments) { server_ = StartServer(std::move(arguments)); }
  [[nodiscard]] const std::string& address() const { return server_->address(); }

  [[nodiscard]] std::shared_ptr<Connection> Connect(const std::string& world = "",
                                                    const std::string& token = "") const {
    return Connection::Create(To(address(), world, token)).value();
  }

  // Runs `remora COMMAND HOST:PORT ARGUMENTS`.
  [[nodiscard]] Outcome Remora(const std::string& command, Arguments arguments = {}) const;

  TemporaryFolder folder_;
  std::string box_ = WriteGlowingBox(folder_);
  std::unique_ptr<ServerProcess> server_;
};

}  // namespace remora::test
