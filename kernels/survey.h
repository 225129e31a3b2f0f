// The survey of a cell: where its surface is, and which walls its light must not pass.
//
// It depends on the key and the geometry alone, so a cell's value never depends on who asked for
// it. Lengths here are in cells, from the cell's centre. The filter lets a cell reach one cell from
// its centre; wherever that covers surface that the cell's own can't get to, it needs a wall.
#pragma once

#include "kernels/admit.h"

namespace remora {

template <typename Tracer>
class Survey {
 public:
  struct Result {
    CellPoint points[kPointsPerCell];
    uint32_t point_count = 0;
    uvec3 walls{0};
    bool has_next_part = false;
  };

  REMORA_FN Survey(const Frame& frame, Tracer& tracer, Key key)
      : surfaces_(frame.surfaces),
        tracer_(tracer),
        box_(frame.cache, key),
        facing_(RemoraKeyFacing(SplitKey(key))),
        part_(RemoraKeyPart(SplitKey(key))),
        seed_(RemoraHash(RemoraKeyWithPart(SplitKey(key), 0))) {}

  // Each part takes the points that its walls enclose, and leaves the rest to the next.
  REMORA_FN Result Run() {
    FindPoints();
    uint32_t left = (1u << count_) - 1;
    uint32_t taken = 0;
    Result result;
    for (int part = 0; part <= part_; part += taken != 0 ? 1 : 0) {
      if (left == 0) return {};
      taken = TakePart(left, result.walls);
    }
    result.has_next_part = left != 0 && part_ + 1 < kRemoraParts;
    for (uint32_t i = 0; i < count_ && result.point_count < kPointsPerCell; ++i) {
      if ((taken >> i & 1) != 0) result.points[result.point_count++] = points_[i];
    }
    return result;
  }

 private:
  static constexpr uint32_t kMaxPoints = 16;
  static constexpr int kMaxLayers = 4;
  static constexpr float kReach = 1.25f;  // Past the filter's, so no corner pokes in unseen.
  static constexpr float kLift = 1.0f / 256;

  struct Crossing {
    vec3 position;
    vec3 normal;  // Towards the segment's start.
    bool found;
    bool is_front;
  };

  [[nodiscard]] REMORA_FN bool in_air() const { return facing_ == kRemoraAir; }

  // From coordinates across the facing and a height along it.
  [[nodiscard]] REMORA_FN vec3 Orient(vec2 across, float height) const {
    if (facing_ % 2 == 1) height = -height;
    if (facing_ / 2 == 0) return {height, across};
    return facing_ / 2 == 1 ? vec3(across.x, height, across.y) : vec3(across, height);
  }

  REMORA_FN Crossing Cross(vec3 from, vec3 to) {
    const float distance = length(to - from);
    if (distance < 1e-6f) return {};
    const vec3 direction = (to - from) / distance;
    const Hit hit = tracer_.Trace({box_.ToMetres(from), distance * box_.size, direction, false});
    if (!hit) return {};
    const vec3 normal = surfaces_.FacetOf(hit.triangle).normal;
    const bool is_front = dot(normal, direction) < 0;
    return {from + direction * (hit.distance / box_.size), is_front ? normal : -normal, true,
            is_front};
  }

  // Calls `visit` with each surface point of the cell's facing on a line along that facing.
  template <typename Visit>
  REMORA_FN void Drill(vec2 across, float half_height, Visit visit) {
    const vec3 up = Orient(vec2(0), 1);
    vec3 from = Orient(across, half_height);
    for (int layer = 0; layer < kMaxLayers && dot(from, up) > -half_height; ++layer) {
      const Crossing crossing = Cross(from, Orient(across, -half_height));
      if (!crossing.found) return;
      if (dot(RemoraFacingWeights(crossing.normal), abs(up)) > 0) {
        // A point closer than the lift to the last layer is in a crack where nobody looks.
        const bool has_room = layer == 0 || dot(from - crossing.position, up) > kLift;
        if (has_room) visit(crossing.position + up * kLift, crossing.normal);
      }
      from = crossing.position - up * kLift;
    }
  }

  // Inside a solid, such as the floor under a chair's leg: shut in closely, and by a back.
  REMORA_FN bool IsBuried(vec3 point, vec3 normal) {
    const Basis basis(in_air() ? vec3(0, 0, 1) : normal);
 bool sees_back = false;
    for (int i = 0; i < 4; ++i) {
      const vec3 ray(i < 2 ? 0.9f : -0.9f, i % 2 == 0 ? 0.9f : -0.9f,
                     in_air() && i % 3 == 0 ? -1.2f : 1.2f);
      const Crossing crossing = Cross(point, point + basis.ToWorld(ray));
      if (!crossing.found) return false;
 sees_back |= !crossing.is_front; }
 return sees_back;
  }

  REMORA_FN void AddPoint(vec3 position, vec3 normal) {
    const CellPoint point(position, normal);  // Rounded first, as that may cross a wall.
    if (count_ < kMaxPoints && !IsBuried(point.position(), normal)) points_[count_++] = point;
  }

  // In stratified order, so any first few cover the cell. It goes on while little is found.
  REMORA_FN void FindPoints() {
    for (uint32_t i = 0; i < 64; ++i) {
      if (i % 8 == 0 && count_ >= (i < 32 ? kPointsPerCell : 2)) return;
      const vec2 across = Sobol(i, seed_) - 0.5f;
      if (in_air()) {
        const float height = fract(UnitFloat(seed_) + 0.618034f * static_cast<float>(i)) - 0.5f;
        AddPoint(vec3(across, height), vec3(0, 0, 1));
      } else {  // A surface on the cell's face belongs to both cells.
        Drill(across, 0.51f, [&](vec3 position, vec3 normal) { AddPoint(position, normal); });
      }
    }
  }

  // A way around tells an obstacle, which light gets past, from a wall.
  REMORA_FN bool HasDetour(const Receiver& anchor, vec3 target) {
    const Basis along(normalize(target - anchor.position));
    const vec3 lifted = anchor.normal - along.z * dot(anchor.normal, along.z);
    const vec3 up = dot(lifted, lifted) > 0.01f ? normalize(lifted) : along.x;
    const vec3 side = cross(up, along.z);
    const float rise = in_air() ? -0.6f : 0.1f;
    for (int way = 0; way < 3; ++way) {
      const vec3 offset = way == 0 ? up * 0.9f : up * rise + side * (way == 1 ? 0.9f : -0.9f);
      const vec3 via = 0.5f * (anchor.position + target) + offset;
      if (!Cross(anchor.position, via).found && !Cross(via, target).found) return true;
    }
    return false;
  }

  // Whether the part's light may reach a target. If not, a wall is added while there is room.
  REMORA_FN bool Admit(const Receiver& anchor, const Receiver& target, uvec3& walls) {
    if (RemoraReach(walls, target.position, target.normal) == 0) return false;
    const Crossing wall = Cross(anchor.position, target.position);
    if (!wall.found) return true;
    if (IsBuried(target.position, target.normal)) return false;
    if (HasDetour(anchor, target.position)) return true;
    for (int i = 0; i < 3 && walls[i] != 0; ++i) {  // The target may lie within a wall's rounding.
      if (fabsf(RemoraWallDistance(walls[i], wall.position)) < 0.015f &&
          dot(RemoraWallNormal(walls[i]), wall.normal) > 0.99f) {
        return false;
      }
    }
    const uint32_t packed = RemoraPackWall(wall.normal, wall.position);
    faces_a_back_ |= !wall.is_front;
    needs_more_walls_ = walls.z != 0;
    if (needs_more_walls_) return false;
    walls = walls.x == 0
                ? uvec3(packed, 0, 0)
                : (walls.y == 0 ? uvec3(walls.x, packed, 0) : uvec3(walls.x, walls.y, packed));
    return false;
  }

  [[nodiscard]] REMORA_FN Receiver PointAt(uint32_t i) const {
    return {points_[i].position(), in_air() ? vec3(0) : points_[i].normal()};
  }

  [[nodiscard]] REMORA_FN uint32_t MostCentral(uint32_t among) const {
    vec3 mean(0);
    for (uint32_t i = 0; i < count_; ++i) {
      if ((among >> i & 1) != 0)
        mean += points_[i].position() / static_cast<float>(CountBits(among));
    }
    uint32_t best = 0;
    float least = kFar;
    for (uint32_t i = 0; i < count_; ++i) {
      const float distance = length(points_[i].position() - mean);
      if ((among >> i & 1) != 0 && distance < least) {
        least = distance;
        best = i;
      }
    }
    return best;
  }

  // Tries a 7 x 7 grid of lines, or 6 x 6 x 6 points in the air, from the inside outwards.
  REMORA_FN void WallOffSurroundings(const Receiver& anchor, uvec3& walls) {
    if (in_air()) {
      for (int i = 0; i < 2 * 216; ++i) {
        const vec3 target = (vec3(ivec3(i, i / 6, i / 36) % 6) / 2.5f - 1.0f) * kReach;
        if ((MaxComponent(abs(target)) < 1) == (i < 216)) Admit(anchor, {target, vec3(0)}, walls);
      }
      return;
    }
    const auto admit = [&](vec3 position, vec3 normal) { Admit(anchor, {position, normal}, walls); };
    for (int i = 0; i < 49; ++i) {
      const auto outwards = [](int n) { return n % 2 == 0 ? n / 2 : -(n + 1) / 2; };
      Drill(vec2(outwards(i % 7), outwards(i / 7)) * (kReach / 3), kReach + 0.3f, admit);
    }
  }

  // Returns the points of the next part, and removes them from `left`.
  REMORA_FN uint32_t TakePart(uint32_t& left, uvec3& walls) {
    const uint32_t central = MostCentral(left);
    const Receiver anchor = PointAt(central);
    uint32_t taken = 0;
    walls = uvec3(0);
 faces_a_back_ = needs_more_walls_ = false;
    for (uint32_t i = 0; i < count_; ++i) {
      if (Admit(anchor, PointAt(i), walls)) taken |= 1u << i;
    }
    WallOffSurroundings(anchor, walls);
    for (uint32_t i = 0; i < count_; ++i) {
      const Receiver point = PointAt(i);
      if (RemoraReach(walls, point.position, point.normal) == 0) taken &= ~(1u << i);
    }
    taken = (taken & left) | 1u << central;
    left &= ~taken;
    // A hollow that three walls can't seal off, such as the gap in a partition, is left unlit.
    return needs_more_walls_ && faces_a_back_ ? 0 : taken;
  }

  const SurfaceView& surfaces_;
  Tracer& tracer_;
  CellBox box_;
  int facing_;
  int part_;
  uint32_t seed_;
  CellPoint points_[kMaxPoints];
  uint32_t count_ = 0;
 bool needs_more_walls_ = false;
 bool faces_a_back_ = false;
};

struct SurveyCells {
  REMORA_FN static uint32_t Count(const Frame& frame) { return frame.surveys.size(); }

  template <typename Tracer>
  REMORA_FN static void Run(const Frame& frame, Tracer& tracer, uint32_t index) {
    const CacheView& cache = frame.cache;
    const uint32_t record = frame.surveys.items[index];
    CellState& state = cache.state[record];
    const auto found = Survey<Tracer>(frame, tracer, state.key).Run();
    CellBounce& bounce = cache.bounce[record];
    if (found.point_count == 0) {
      if (!Withdraw(frame, state)) return;
      cache.prior[record] = {};
      bounce.flags = 0;
    }
    state.flags |= CellState::kSurveyed;
    state.points = found.point_count;
    for (uint32_t i = 0; i < found.point_count; ++i) {
      cache.points[record * kPointsPerCell + i] = found.points[i];
    }
    bounce.walls = found.walls;
    bounce.flags = (bounce.flags & CellBounce::kLit) | CellBounce::kHasWalls |
                   (found.has_next_part ? CellBounce::kNextPart : 0u);
  }
};

}  // namespace remora
