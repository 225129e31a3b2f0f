// The stages that trace the cells' paths, and learn from them where to aim.
#pragma once

#include "kernels/stages/schedule.h"
#include "kernels/transport/path.h"

namespace remora {

struct TraceCells {
  SceneView scene;
  Stream<Job> jobs;
  const CellPoint* points;
  bool plain;
  uint32_t sweep;
  uint32_t seed;  // It changes whenever some cell starts to count its paths again.
  // Writes:
  CellTable cells;    // Their reads.
  GuidesView guides;  // Their energy.
  Tally* fresh;
  float* light_at_points;
  Stream<Request> requests;  // For the next tick.
  uint64_t* ray_count;

  // What is kept of a path's start while it runs.
  struct Origin {
    uint32_t record;
    uint16_t guide;
    uint16_t point;  // kPointsPerCell where its light is not kept.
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
    origin = {record, static_cast<uint16_t>(guides.IndexOf(state.key)),
              static_cast<uint16_t>(RemoraKeyLevel(key) >= kBounceLevel ? index : kPointsPerCell)};
    const CellPoint point = points[record * kPointsPerCell + index];
    const Receiver start{CellBox(cells.grid, state.key).ToMetres(point.position()),
                         RemoraKeyFacing(key) == kRemoraAir ? vec3(0) : point.normal()};
    const uint32_t path_seed = Hash(cell_seed, number);
    if (state.Is(CellState::kDormant)) return Path::Buried();
    if (plain) return {start, {Random(~path_seed).Next2(), 1}, {kRemoraLevels, false}, path_seed};
    const CellBounce& known = cells.bounce[record];
    return {start,
            guides.guides[origin.guide].Warp(Sobol(number, cell_seed)),
            {max(RemoraKeyLevel(key), int{kBounceLevel}), state.IsWantedIn(sweep)},
            path_seed,
            known.is_lit ? RemoraLuminance(known.irradiance) : 0};
  }

  REMORA_FN void Continue(Path& path, const Ray& ray, const Hit& hit) const {
    if (path.Receive(scene, ray, hit)) path.TryEndingInCache(cells, requests);
  }

  REMORA_FN void End(const Path& path, Origin origin) const {
    if (!plain) path.Train(guides.guides[origin.guide]);
    if (origin.point == kPointsPerCell) return;
    AtomicAdd(light_at_points[origin.record * kPointsPerCell + origin.point],
              RemoraLuminance(vec3(path.Result().color_square)));
  }

  [[nodiscard]] REMORA_FN Tally& TallyOf(Origin origin) const { return fresh[origin.record]; }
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
