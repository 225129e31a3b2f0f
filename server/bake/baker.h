// Lights a whole scene with no viewer, for a cache file. remora-bake and `remora pull` both use it.
//
//   Baker baker(editor, options);
//   absl::Status status = baker.Run([](const BakeProgress&) { return true; });
//   absl::StatusOr<CacheWriter> file = baker.ToFile();
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/files/cache_file.h"
#include "server/bake/hidden.h"
#include "server/bake/plan.h"
#include "server/bake/quality.h"
#include "server/bake/reflections.h"
#include "server/bake/store.h"
#include "server/scene/editor.h"
#include "server/world/world.h"

namespace remora {

struct BakeOptions {
  WorldOptions world;  // Its settled_error is the quality target. Its table bounds a part.
  double seconds = 0;  // The longest that Run takes, or 0 to go on until the target is met.
  std::optional<dvec3> from_m;  // Bake only what can be reached from here.
  float darker_than_lux = 0;    // Cells below this read as black, and most are left out.
  bool meshes = false;          // Include the scene, for previews.
  bool reflections = false;
  std::string scene_name;
  // Shorter ticks lose more to the host's work between them; longer ones are slower to stop.
  double tick_ms = 100;
  // Seconds since any fixed moment.
  std::function<double()> clock_s = [] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
  };
};

struct BakeProgress {
  double fraction = 0;  // It never falls.
  std::optional<double> seconds_left;
  size_t part = 0;  // From 1, or 0 while the bake is being planned.
  size_t parts = 0;
};

// One thread at a time. It makes worlds of its own, and has one at a time.
class Baker {
 public:
  // Called between ticks. It may call ToFile, and returns false to end the bake where it is.
  using Observer = std::function<bool(const BakeProgress&)>;

  Baker(SceneEditor editor, BakeOptions options);

  // Goes on from a file. FAILED_PRECONDITION if that has another scene, other edits or another
  // cell size.
  absl::Status Resume(const CacheReader& file);

  // Ending early is no error. After an error, ToFile still has what was baked before it.
  absl::Status Run(const Observer& observer);

  // Whether Run met the quality target everywhere.
  [[nodiscard]] bool settled() const { return settled_; }

  // Of the light so far. Empty before there is any.
  std::optional<BakeQuality> Quality();

  // All the light so far. FAILED_PRECONDITION before there is any.
  absl::StatusOr<CacheWriter> ToFile();

 private:
  // What the latest new part took to become usable.
  struct Pace {
    double start_s = 0;  // Making its world, which costs the same however few sites it has.
    double seconds_per_site = 0;

    // The time to give some parts `times` the paths that make them usable.
    [[nodiscard]] double SecondsFor(BakePlan::Work work, double times) const {
      return start_s * static_cast<double>(work.parts) + times * seconds_per_site * work.sites;
    }
  };

  absl::Status NewWorld();
  absl::Status BakeParts(const BakePlan& plan);
  absl::Status BakeReflections(const BakePlan& plan);
  // Until it is usable, or for its share of the time if its level is the last that fits. Like
  // TickPart, it returns whether the part has settled.
  absl::StatusOr<bool> BakeNewPart(const BakePlan& plan, size_t index);
  absl::Status Refine(const BakePlan& plan, std::vector<size_t>& open);
  // Returns how many of its sites it asks for.
  absl::StatusOr<size_t> StartPart(const BakePlan& plan, size_t index);
  absl::StatusOr<bool> TickPart(const BakePlan& plan, size_t index, double until_s,
                                double until_paths);
  [[nodiscard]] double WorkDone() const;
  [[nodiscard]] double LimitSeconds() const;
  [[nodiscard]] double ElapsedSeconds() const;
  bool GoOn(double work_done);

  SceneEditor editor_;
  BakeOptions options_;
  std::unique_ptr<World> world_;
  // Set while a timed bake puts off the sites that nobody sees, with the parts that have any.
  std::unique_ptr<HiddenSpots> hidden_;
  std::set<size_t> put_off_;
  BakeStore store_;
  BakedProbes probes_;
  std::optional<std::string> preview_;

  const Observer* observer_ = nullptr;
  double start_s_ = 0;
  Pace pace_;
  BakeProgress progress_;
  std::vector<double> work_done_;  // By part, as a share of all.
  double time_share_ = 1;          // Of the options' seconds, at which the present work must end.
  bool interrupted_ = false;       // By the observer.
  bool stopped_ = false;
  bool settled_ = false;
};

}  // namespace remora
