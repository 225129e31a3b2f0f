// The stages that trace the cells' paths, and learn from them where to aim.
#pragma once

#include "kernels/stages/schedule.h"
#include "kernels/transport/path.h"

namespace remora {

// A first ray along which a path found far more light than its cell has. See focus.h.
struct Glint {
  Receiver from;
  vec3 direction;
  float cell_lux;
};

// A path makes a glint from this many times its cell's light. Smaller makes foci of light that rays
// find unaided; larger lets cells sleep before they have found it.
inline constexpr float kGlintRatio = 100;

// The glints since they were last outlined. Each cell has one at most.
struct GlintQueue {
  static constexpr uint32_t kClaims = 256;

  Stream<Glint> glints;
  uint32_t* claims;  // By the hash of a record: not zero once it has reported.

  [[nodiscard]] REMORA_FN bool has_room() const {
    return AtomicLoad(*glints.count) < glints.items.size;
  }
  [[nodiscard]] REMORA_FN bool Claim(uint32_t record) const {
    return AtomicExchange(claims[Hash(record, 0) % kClaims], 1) == 0;
  }
};

REMORA_FN Receiver ReceiverOf(const Grid& grid, Key key, CellPoint point) {
  return {CellBox(grid, key).ToMetres(point.position()), IsAirKey(key) ? vec3(0) : point.normal()};
}

// Whether a cell has light to compare a glint with, and keeps it long enough to gain from a focus.
REMORA_FN bool SeeksFoci(const CellTable& cells, const CellPast* past, uint32_t record) {
  return cells.bounce[record].is_lit && cells.state[record].points > 0 &&
         (past == nullptr || !past[record].may_lag);
}

struct TraceCells {
  SceneView scene;
  Stream<Job> jobs;
  const CellPoint* points;
  const CellPast* past;
  bool plain;
  uint32_t sweep;
  uint32_t seed;  // It changes whenever some cell starts to count its paths again.
  // Writes:
  CellTable cells;    // Their reads.
  GuidesView guides;  // Their energy.
  Tally* fresh;
  float* light_at_points;
  Stream<Request> requests;  // For the next tick.
  GlintQueue glints;
  uint64_t* ray_count;

  // What is kept of a path's start while it runs.
  struct Origin {
    uint32_t record;
    uint16_t guide;
    uint8_t point;
    bool in_air;
  };

  [[nodiscard]] REMORA_FN uint32_t Count() const { return jobs.size(); }

  REMORA_FN Path Begin(uint32_t job, uint32_t lane, Origin& origin) const {
    const auto [record, first_path] = jobs.items[job];
    const CellState& state = cells.state[record];
    const uvec2 key = SplitKey(state.key);
    const uint32_t number = first_path + lane;
    const uint32_t cell_seed = Hash(RemoraHash(key), seed);

    // The points take turns, in an order that changes so that each sees every direction.
    const uint32_t turn = number + (Hash(number / kPointsPerCell, cell_seed) >> 8);
    const uint32_t index = turn % state.points;
    origin = {record, static_cast<uint16_t>(guides.IndexOf(state.key)), static_cast<uint8_t>(index),
              IsAirKey(state.key)};
    const Receiver start = StartOf(origin);
    const uint32_t path_seed = Hash(cell_seed, number);
    if (state.Is(CellState::kDormant)) return Path::Buried();
    if (plain) return {start, {Random(~path_seed).Next2(), 1}, {kRemoraLevels, false}, path_seed};
    const CellBounce& known = cells.bounce[record];
    const bool may_lag =
        state.Is(CellState::kForMovers) || (past != nullptr && past[record].may_lag);
    return {start,
            guides.guides[origin.guide].Warp(Sobol(number, cell_seed)),
            {max(RemoraKeyLevel(key), int{kBounceLevel}), state.IsWantedIn(sweep), may_lag},
            path_seed,
            known.is_lit ? RemoraLuminance(known.irradiance) : 0};
  }

  REMORA_FN void Continue(Path& path, const Ray& ray, const Hit& hit) const {
    if (path.Receive(scene, ray, hit) && !path.EndIfShutIn())
      path.TryEndingInCache(cells, past, requests);
  }

  // A path has no room for the colour and the direction of each light that it samples at its start.
  REMORA_FN void Watch(const Path& path, const Ray& ray, const Hit& hit, Origin origin) const {
    if (origin.in_air && ray.any_hit && path.is_at_start() && IsLit(scene.surfaces, ray, hit)) {
      AddToTint(origin, path.AlongShadowRay(ray), 0);
    }
  }

  REMORA_FN void End(const Path& path, Origin origin) const {
    if (!plain) {
      path.Train(guides.guides[origin.guide]);
      if (path.has_glinted(kGlintRatio) && glints.has_room()) {
        ReportGlint(origin, path.first_sample());
      }
    }
    if (origin.in_air) {
      if (path.Result().count() > 0) AddToTint(origin, path.along_first_ray(), 1);
      return;
    }
    AtomicAdd(light_at_points[origin.record * kPointsPerCell + origin.point],
              RemoraLuminance(vec3(path.Result().color_square)));
  }

  [[nodiscard]] REMORA_FN Tally& TallyOf(Origin origin) const { return fresh[origin.record]; }

 private:
  [[nodiscard]] REMORA_FN Receiver StartOf(Origin origin) const {
    return ReceiverOf(cells.grid, cells.state[origin.record].key,
                      points[origin.record * kPointsPerCell + origin.point]);
  }

  REMORA_FN void AddToTint(Origin origin, const Path::Arrival& light, float paths) const {
    TintSums::Of(light_at_points, origin.record)
        .AddAtomically(light.lux, light.slope_per_lux, paths);
  }

  REMORA_RARE_FN void ReportGlint(Origin origin, vec2 first_sample) const {
    if (!SeeksFoci(cells, past, origin.record) || !glints.Claim(origin.record)) return;
    const Receiver start = StartOf(origin);
    glints.glints.Push({start, SampleDirection(start, first_sample),
                        RemoraLuminance(cells.bounce[origin.record].irradiance)});
  }
};

// A guide is fitted again each time that its paths have doubled.
struct FitGuides {
  // Writes:
  GuidesView guides;

  [[nodiscard]] REMORA_FN uint32_t Count() const { return guides.guides.size; }

  REMORA_FN void Run(uint32_t index) const {
    constexpr uint32_t kMostPaths = 1 << 24;  // A float's sum takes in no more.
    GuideTraining& training = guides.training[index];
    if (training.paths < 2 * training.paths_at_last_fit + kGuideBins) return;
    if (training.paths_at_last_fit > kMostPaths) return;
    guides.guides[index].Fit(training.paths);
    training.paths_at_last_fit = training.paths;
  }
};

}  // namespace remora
