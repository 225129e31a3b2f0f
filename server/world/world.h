// One scene and its cache of light. It knows nothing of streams: callers say what they are
// interested in, tick it, and get the cells that changed.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/codec/probe.h"
#include "server/scene/scene.h"
#include "shaders/maths.h"

namespace remora {

enum class Backend : uint8_t { kCuda, kCpu };

// The name of the GPU that Backend::kCuda would use, or why there is none.
absl::StatusOr<std::string> FindCudaDevice();

struct WorldOptions {
  Backend backend = Backend::kCpu;
  uint32_t cells = 1 << 22;  // Rounded up to a power of two, 1,024 or more.
  float cell_size_m = 0.0625f;
  std::optional<dvec3> origin_m;  // The lattice of a saved cache. By default the scene picks it.
  float settled_error = 0.01f;    // The relative error at which a cell in view sleeps.
  bool trace = true;              // Off, only submitted samples light the cells.
  bool plain = false;  // Plain path tracing into the same cells, as a baseline for benchmarks.

  // On one CPU thread and with a set count of paths, the same calls with the same seed give the
  // same cells, bit for bit. A GPU does as much work each time, but adds it up in any order.
  uint32_t seed = 0;
  uint32_t cpu_threads = 0;     // 0: all cores.
  uint32_t paths_per_tick = 0;  // About this many, whatever the time. 0: as the budget allows.
};

// Wants the cells that can be seen from a position, all the way round, and the air between.
struct Viewer {
  dvec3 position_m{0};
  vec3 forward{0};  // A unit vector. What lies ahead is lit first; zero prefers nothing.
  vec3 velocity_m_s{0};
  float resolution_scale = 1;  // Footprints are RemoraFootprintAt(distance) / resolution_scale.
  bool wants_detail = false;   // Finer cells as well, where the light ahead of it varies.

  bool operator==(const Viewer&) const = default;
};

// Wants the cells that a look-up at one point reads: surface cells if a surface is there, and
// otherwise, or with a zero normal, air cells.
struct Spot {
  dvec3 position_m{0};
  vec3 normal{0};
  float footprint_m = 0;
  vec3 velocity_m_s{0};  // It also wants the cells a little way ahead.

  bool operator==(const Spot&) const = default;
};

// A point wants probes that are at most this many of its footprints apart. Fewer make reflections
// more exact, with more probes than a client holds; more leave some of its slots unused.
inline constexpr float kFootprintsPerProbeSpacing = 16;

// Wants the reflection probes that serve what some viewers see, and some spots.
struct ProbeWish {
  uint32_t count = 0;  // At most.
  std::vector<Viewer> viewers{};
  std::vector<Spot> spots{};
};

// What one client needs. Clients share the paths and the table equally, however much each asks for.
struct Interest {
  std::vector<Viewer> viewers;
  std::vector<Spot> spots;
  uint64_t party = 0;  // Clients with the same number count as one. Zero is a party of its own.
  ProbeWish probes{};
};

struct SubmittedRay {
  dvec3 origin_m{0};
  vec3 direction{0};  // A unit vector.
  float footprint_m = 0;
};

// Radiance that arrives at a surface point, from a client's own tracer. All values are finite.
struct SubmittedSample {
  dvec3 position_m{0};
  vec3 normal{0};
  float footprint_m = 0;
  vec3 direction{0};  // A unit vector, towards where the light comes from.
  vec3 radiance_nits{0};
  float density_per_sr = 0;  // Positive.
};

// Rows of a path-traced picture, and how far they have come.
struct ReferenceJob {
  Camera camera;
  uint32_t width = 0;  // Of the whole picture.
  uint32_t height = 0;
  uint32_t first_row = 0;  // From the top.
  uint32_t rows = 0;
  uint32_t pass = 0;      // Each number gives other paths.
  bool is_matte = false;  // What the camera sees is Lambertian too.

  uint32_t paths = 0;        // For each pixel. With 0, the world picks what suits its time.
  std::vector<vec3> nits{};  // Of the pixels so far: less than a row, or whole rows.
};

// Totals since the world was made, except where a field says otherwise.
struct WorldStats {
  uint64_t ticks = 0;
  uint64_t rays = 0;
  uint64_t paths = 0;
  uint64_t evictions = 0;
  uint64_t capacity = 0;     // Slots in the table.
  uint64_t cells = 0;        // Slots in use now.
  uint64_t awake_cells = 0;  // Cells that the last tick found unsettled.
  uint64_t device_bytes = 0;
  double busy_ms = 0;  // Time that the back end has worked.
  double last_tick_ms = 0;
};

// The most useful first. A change makes a new list, so the pointers tell whether two differ.
using ProbeKeys = std::shared_ptr<const std::vector<Key>>;

struct ProbeUpdate {
  Key key = 0;
  ProbePtr probe;  // Null if it is withdrawn.
};

// How far the light of one client's interest has come.
struct ClientProgress {
  uint64_t client = 0;
  // The newest revision whose light has reached the cells that it wants.
  uint64_t lit_revision = 0;
  // Those cells have settled, in the scene of `lit_revision`. That is never older than the revision
  // at which the interest was set. Newer edits may yet turn out to reach them.
  bool settled = false;
  ProbeKeys probes{};  // Those chosen for it, if it wants any. Some may not be published yet.
};

struct TickResult {
  // Cells whose light moved by more than its noise, gained confidence, or were withdrawn. They
  // apply in order.
  std::vector<KeyedCell> changes;
  // The newest revision whose light has reached the cells of every interest.
  uint64_t lit_revision = 0;
  // The interests have been explored and all their cells have settled, and nothing moves.
  bool settled = false;
  // Nothing at all is left to do: until the next call that changes something, ticks are free.
  bool idle = false;
  // One for each client that has an interest, in the order of their numbers.
  std::vector<ClientProgress> clients{};
  // A stream of edits is changing a wanted cell's light by more than a little, for any client.
  bool in_motion = false;
  std::vector<ProbeUpdate> probes{};  // They apply in order.
};

// One thread at a time calls it, except for Prepare. Separate worlds are independent.
class World {
 public:
  // RESOURCE_EXHAUSTED if it does not fit the device's memory. The revision starts at 0.
  static absl::StatusOr<std::unique_ptr<World>> Create(const Scene& scene,
                                                       const WorldOptions& options);
  virtual ~World() = default;

  [[nodiscard]] virtual const Lattice& lattice() const = 0;
  [[nodiscard]] virtual WorldStats stats() const = 0;

  // Replaces the scene with an edited or an altogether new one, on the same lattice. The work
  // follows what differs. Revisions must grow. On an error the last scene stays.
  virtual absl::Status SetScene(const Scene& scene, uint64_t revision) = 0;

  // Does the host's work for the meshes that `to` has and `from` lacks, whether or not an instance
  // shows them. While the result is held, a SetScene with the same Mesh pointers uses that work.
  // Any thread may call it, also while another is in the other methods. The result may be null,
  // and may outlive the world.
  virtual std::shared_ptr<const void> Prepare(const Scene& from, const Scene& to) = 0;

  // Replaces a client's interest. An empty one forgets the client.
  virtual void SetInterest(uint64_t client, Interest interest) = 0;

  // Where each ray lands, as a spot to put into an interest. Empty for a ray that meets the sky.
  virtual absl::StatusOr<std::vector<std::optional<Spot>>> Cast(
      std::span<const SubmittedRay> rays) = 0;

  // The lux that come straight from the punctual lights that are not baked, in the present scene,
  // with their shadows. Normals are of any length, and zero gives the mean over all directions. It
  // is exact up to 16 suns and 256 lamps in reach. Past that, some weak ones stand in for the rest.
  virtual absl::StatusOr<std::vector<vec3>> MeasureDirect(std::span<const Spot> points) = 0;

  // Traces more of a job's pixels in the present scene, with no cache, for about `budget_ms`. It
  // traces none while it still has normal and roughness maps to bring to the device.
  virtual absl::Status TraceReference(ReferenceJob& job, double budget_ms) = 0;

  // Queues samples of the present scene for the next tick.
  virtual void Submit(std::span<const SubmittedSample> samples) = 0;

  // Starts from saved cells of the present scene, as if earlier ticks had returned them. Any that
  // do not fit the table come back withdrawn from the next tick.
  virtual absl::Status Restore(std::span<const KeyedCell> cells) = 0;

  // Has every cell lit anew, as after an edit: for cells that were saved while one was under way.
  virtual void Relight() = 0;

  // Works for about `budget_ms`, or through the options' paths_per_tick. An error is a fault of the
  // device, and the world is lost.
  virtual absl::StatusOr<TickResult> Tick(double budget_ms) = 0;
};

}  // namespace remora
