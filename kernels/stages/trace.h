// The stages that trace paths. Such a stage counts jobs, and says how each of a job's paths begins
// and where its result goes. The back end drives the paths.
#pragma once

#include "kernels/stages/schedule.h"
#include "kernels/transport/path.h"

namespace remora {

struct TraceCells {
  // What is kept of a path's origin while it runs.
  struct Ticket {
    uint32_t record;
    uint16_t guide;
    uint16_t point;  // kPointsPerCell where its light is not kept.
  };

  REMORA_FN static uint32_t Count(const Frame& frame) { return frame.jobs.size(); }

  REMORA_FN static Path Begin(const Frame& frame, uint32_t job, uint32_t lane, Ticket& ticket) {
    const CacheView& cache = frame.cache;
    const auto [record, first_path] = frame.jobs.items[job];
    const CellState& state = cache.state[record];
    const uvec2 key = SplitKey(state.key);
    const uint32_t number = first_path + lane;
    const uint32_t seed = Hash(RemoraHash(key), frame.seed);

    // The points take turns, in an order that changes so that each sees every direction.
    const uint32_t turn = number + (Hash(number / kPointsPerCell, seed) >> 8);
    const uint32_t index = turn % state.points;
    ticket = {record, static_cast<uint16_t>(frame.guides.IndexOf(state.key)),
              static_cast<uint16_t>(RemoraKeyLevel(key) >= kBounceLevel ? index : kPointsPerCell)};
    const CellPoint point = cache.points[record * kPointsPerCell + index];
    const Receiver start{CellBox(cache, state.key).ToMetres(point.position()),
                         RemoraKeyFacing(key) == kRemoraAir ? vec3(0) : point.normal()};
    const uint32_t path_seed = Hash(seed, number);
    if (frame.plain)
      return {start, {Random(~path_seed).Next2(), 1}, {kRemoraLevels, false}, path_seed};
    return {start,
            frame.guides.guides[ticket.guide].Warp(Sobol(number, seed)),
            {max(RemoraKeyLevel(key), int{kBounceLevel}), IsWanted(frame, state)},
            path_seed};
  }

  REMORA_FN static void End(const Frame& frame, const Path& path, Ticket ticket) {
    if (!frame.plain) path.Teach(frame.guides.guides[ticket.guide]);
    if (ticket.point == kPointsPerCell) return;
    AtomicAdd(frame.cache.light_at_points[ticket.record * kPointsPerCell + ticket.point],
              RemoraLuminance(vec3(path.Result().color_square)));
  }

  REMORA_FN static Tally& TallyOf(const Frame& frame, Ticket ticket) {
    return frame.cache.fresh[ticket.record];
  }
};

// Plain path tracing at given points, with no cache: the ground truth.
struct TraceReceivers {
  struct Ticket {
    uint32_t receiver;
  };

  REMORA_FN static uint32_t Count(const Frame& frame) {
    return frame.receivers.size * frame.jobs_per_receiver;
  }

  REMORA_FN static Path Begin(const Frame& frame, uint32_t job, uint32_t lane, Ticket& ticket) {
    ticket = {job % frame.receivers.size};
    const uint32_t number = job / frame.receivers.size * kPathsPerJob + lane;
    const uint32_t seed = Hash(ticket.receiver, frame.seed);
    return {frame.receivers[ticket.receiver],
            {Sobol(number, seed), 1},
            {kRemoraLevels, false},
            Hash(seed, number)};
  }

  REMORA_FN static void End(const Frame& /*frame*/, const Path& /*path*/, Ticket /*ticket*/) {}

  REMORA_FN static Tally& TallyOf(const Frame& frame, Ticket ticket) {
    return frame.receiver_tallies[ticket.receiver];
  }
};

template <typename Stage>
concept PathStage = requires {
  typename Stage::Ticket;
};

}  // namespace remora
