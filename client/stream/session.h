// The streaming half of the client: it keeps the cells that its views want, from a server, a baked
// file or both. It knows nothing of Vulkan.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "client/stream/connection.h"
#include "proto/codec/demand.h"
#include "proto/files/cache_file.h"

namespace remora {

namespace v1 {
class SceneState;
}
class ProbeSet;

struct SessionOptions {
  // One or both. With both, the file serves whenever the server can't be reached, and the server
  // sends only what differs from it.
  std::optional<ConnectionOptions> server;
  std::filesystem::path file;

  // The most cells to hold. Each takes about 32 bytes of host memory, and as much again while it
  // waits for TakeChanges. Three quarters of a GPU table's slots suits it.
  uint32_t table_cells = kDefaultTableCells;
  uint32_t bytes_per_second = kDefaultBytesPerSecond;

  bool follow_scene = true;  // Off, scene() stays null.
  uint32_t probes = 0;       // The most reflection probes to hold, at 46 kB each.

  // Told each new SessionState::latency_ms, on the session's thread.
  std::function<void(double)> on_latency;
};

// Asks for the cells where a ray lands.
struct RayRequest {
  dvec3 origin_m{0};
  vec3 direction{0};
  float footprint_m = 0;
  float lifetime_s = 1;
};

// Radiance that arrives at a surface point. stream.proto's SampleBatch describes the fields.
struct RadianceSample {
  dvec3 position_m{0};
  vec3 normal{0};
  float footprint_m = 0;
  vec3 direction{0};
  vec3 radiance_nits{0};
  float density_per_sr = 0;
};

struct SessionState {
  bool connected = false;
  // Why the server can't be used or the file read; OK once that heals. The session retries for
  // good, but only UNAVAILABLE is likely to pass by itself.
  absl::Status error;
  std::optional<Lattice> lattice;  // Known once a file is open or a server has answered.
  uint64_t epoch = 0;              // Changes when the server restarts.
  // Of the server's scene, as stream.proto's Progress has them.
  uint64_t revision = 0;
  uint64_t lit_revision = 0;
  uint64_t latest_revision = 0;  // Never less than `revision`.
  // All the light for the latest views, spots and rays has arrived and converged, in the scene of
  // `revision`. TakeChanges may still have some of it.
  bool settled = false;

  uint64_t cells = 0;  // Held now.
  uint64_t bricks = 0;
  uint64_t probes = 0;
  uint64_t host_bytes = 0;  // Of those and of the changes not yet taken.

  // Totals.
  uint64_t connections = 0;
  uint64_t messages_received = 0;
  uint64_t bytes_received = 0;  // With gRPC's and HTTP/2's framing.
  uint64_t probe_bytes_received = 0;
  uint64_t cells_received = 0;
  uint64_t bricks_checked = 0;
  uint64_t mismatches = 0;  // Bricks in messages whose checksum differed from the server's.

  // From the end of a tick to its cells being here, for the last message that had any. It compares
  // two machines' clocks.
  double latency_ms = 0;

  // For the present connection, as the server counts them. Dropped ones were stale, invalid or too
  // many.
  uint64_t rays_accepted = 0;
  uint64_t rays_dropped = 0;
  uint64_t samples_accepted = 0;
  uint64_t samples_dropped = 0;
};

// The filter's RemoraLight.
struct CachedLight {
  vec3 irradiance_lux{0};
  float level = 0;
  float confidence = 0;
  bool found = false;
};

// What TakeChanges wrote.
struct TakenChanges {
  size_t count = 0;
  bool clear = false;  // Empty the table before applying them.
  bool more = false;   // Others are waiting.
  Lattice lattice;     // Theirs. It changes only with `clear`.
};

// Thread-safe. Its own thread does the work, and no method but Wait waits for the network or a
// disk.
class Session {
 public:
  // Reads the file's index, if there is a file, and does not wait for the server.
  static absl::StatusOr<std::unique_ptr<Session>> Open(const SessionOptions& options);
  virtual ~Session() = default;

  // Each replaces the last. Cheap enough for every frame. INVALID_ARGUMENT for a number that is not
  // finite, and RESOURCE_EXHAUSTED past kMaxViews or kMaxSpots.
  virtual absl::Status SetViews(std::span<const ViewRequest> views) = 0;
  virtual absl::Status SetSpots(std::span<const SpotRequest> spots) = 0;
  virtual void SetBytesPerSecond(uint32_t bytes_per_second) = 0;

  // Queue for the server. FAILED_PRECONDITION if the session has none, and RESOURCE_EXHAUSTED for
  // more rays than can live at once, or if too many samples are waiting to be sent. `revision` is
  // that of the scene that was traced.
  virtual absl::Status SubmitRays(std::span<const RayRequest> rays) = 0;
  virtual absl::Status SubmitSamples(std::span<const RadianceSample> samples,
                                     uint64_t revision) = 0;

  // For one GPU mirror: the cells that changed since they were last taken, each with its present
  // value, and no key twice in a call. Nothing is queued before the first call, which asks for all.
  virtual TakenChanges TakeChanges(std::span<KeyedCell> out) = 0;

  // Queues again cells that the mirror evicted. Unknown keys are ignored.
  virtual void Redeliver(std::span<const Key> keys) = 0;
  // Queues again the cells that the present views and spots want.
  virtual void RedeliverWanted() = 0;
  // Starts afresh, for a new mirror: `clear`, then every cell.
  virtual void RedeliverAll() = 0;

  // What remora.glsl would read. A zero `geometric_normal` reads air cells alone.
  [[nodiscard]] virtual CachedLight Sample(dvec3 position_m, vec3 geometric_normal,
                                           vec3 shading_normal, float footprint_m) const = 0;

  // The reflection probes. Null until there has been one. A new object comes with each change.
  [[nodiscard]] virtual std::shared_ptr<const ProbeSet> probes() const = 0;

  [[nodiscard]] virtual SessionState state() const = 0;

  // The server's lights, nodes, materials and sky. Null until it has told them. A new object comes
  // with each state that the server sends.
  [[nodiscard]] virtual std::shared_ptr<const v1::SceneState> scene() const = 0;

  // Returns when the state or the changes to take have moved on since Wait last returned, or at the
  // timeout.
  virtual void Wait(std::chrono::milliseconds timeout) = 0;

  // For the other RPCs, and for the file's attachments. Each is null if the session has none.
  [[nodiscard]] virtual std::shared_ptr<Connection> connection() const = 0;
  [[nodiscard]] virtual std::shared_ptr<const CacheReader> file() const = 0;
};

}  // namespace remora
