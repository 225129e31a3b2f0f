// A binary tree over the lamps' places gets bounds on their beams, and is collapsed to a wide one.
// A bound over several lamps may promise light that none of them gives, so the strongest lamps are
// the first to become children in their own right.

#include "server/world/lamp_tree.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "server/world/light_tree.h"

namespace remora {
namespace {

// The most children of a node. With fewer, more choices end among lamps that give nothing; with
// more, each choice weighs more nodes.
constexpr size_t kMostChildren = 8;
// A bound's cone is wider by this much of a cosine, and fades over it. Smaller, rounding cuts off
// the rim of a beam; larger, narrow beams are chosen where they give nothing.
constexpr double kConeMargin = 1e-5;

// The directions and the distance that light reaches.
struct Reach {
  dvec3 axis;
  double angle_rad;  // From the axis. Pi is all round.
  float inverse_range;
};

Reach ReachOf(const Beam& beam) {
  if (beam.cone_scale == 0) return {{0, 0, 1}, std::numbers::pi, beam.inverse_range};
  const double cosine = -double{beam.cone_offset} / beam.cone_scale;
  return {normalize(dvec3(beam.direction)), std::acos(std::clamp(cosine, -1.0, 1.0)),
          beam.inverse_range};
}

// The narrowest cone around two.
Reach Unite(Reach wide, Reach narrow) {
  if (wide.angle_rad < narrow.angle_rad) std::swap(wide, narrow);
  wide.inverse_range = std::min(wide.inverse_range, narrow.inverse_range);
  const double cosine = dot(wide.axis, narrow.axis);
  const dvec3 across = narrow.axis - wide.axis * cosine;
  const double far_rad = std::atan2(length(across), cosine) + narrow.angle_rad;
  if (far_rad <= wide.angle_rad) return wide;
  // Axes in one line give no direction to turn in.
  const double turn_rad = length(across) > 1e-9 ? (far_rad - wide.angle_rad) / 2 : 0;
  if (turn_rad > 0) {
    wide.axis = wide.axis * std::cos(turn_rad) + normalize(across) * std::sin(turn_rad);
  }
  wide.angle_rad = std::min(far_rad - turn_rad, std::numbers::pi);
  return wide;
}

Beam BeamOver(const Reach& reach) {
  if (reach.angle_rad == std::numbers::pi) return {reach.axis, 0, 1, reach.inverse_range};
  return {reach.axis, static_cast<float>(1 / kConeMargin),
          static_cast<float>(1 - std::cos(reach.angle_rad) / kConeMargin), reach.inverse_range};
}

bool AreAlike(const Beam& a, const Beam& b) {
  return a.direction == b.direction && a.cone_scale == b.cone_scale &&
         a.cone_offset == b.cone_offset && a.inverse_range == b.inverse_range;
}

Aabb BoxOf(const Lamp& lamp) {
  const vec3 right = cross(lamp.beam.direction, lamp.up);
  const vec3 reach = lamp.is_panel ? (abs(right) * lamp.size.x + abs(lamp.up) * lamp.size.y) / 2.0f
                                   : vec3(lamp.radius);
  return {lamp.position - reach, lamp.position + reach};
}

std::vector<LightNode> BuildBinary(std::span<const LampStates> lamps) {
  std::vector<LightBounds> bounds(lamps.size());
  for (uint32_t i = 0; i < lamps.size(); ++i) {
    bounds[i].light = i;
    for (const Lamp& lamp : lamps[i]) {
      bounds[i].Unite({BoxOf(lamp), RemoraLuminance(lamp.intensity_cd)});
    }
  }
  return BuildLightTree(bounds);
}

// For each node. Children come after their parents.
std::vector<Beam> BoundBeams(std::span<const LightNode> binary, std::span<const LampStates> lamps) {
  std::vector<Reach> reaches(binary.size());
  std::vector<Beam> beams(binary.size());
  for (size_t i = binary.size(); i-- > 0;) {
    if (const uint32_t child = binary[i].first_child; child != kNone) {
      reaches[i] = Unite(reaches[child], reaches[child + 1]);
      beams[i] = BeamOver(reaches[i]);
    } else {
      const auto& [before, after] = lamps[binary[i].light_or_count];
      reaches[i] = Unite(ReachOf(before.beam), ReachOf(after.beam));
      beams[i] = AreAlike(before.beam, after.beam) ? after.beam : BeamOver(reaches[i]);
    }
  }
  return beams;
}

// Appends the nodes that stand for an inner one, by opening the strongest again and again.
void AppendChildren(std::span<const LightNode> binary, uint32_t node, std::vector<uint32_t>& list) {
  const auto power_to_open = [&](uint32_t i) {
    return binary[i].first_child == kNone ? -1 : binary[i].power;
  };
  const size_t first = list.size();
  list.push_back(node);
  while (list.size() - first < kMostChildren) {
    uint32_t& strongest =
        *std::ranges::max_element(std::span(list).subspan(first), {}, power_to_open);
    const uint32_t child = binary[strongest].first_child;
    if (child == kNone) return;
    strongest = child;
    list.push_back(child + 1);
  }
}

}  // namespace

std::vector<LampNode> BuildLampTree(std::span<const LampStates> lamps) {
  if (lamps.empty()) return {};
  const std::vector<LightNode> binary = BuildBinary(lamps);
  const std::vector<Beam> beams = BoundBeams(binary, lamps);
  std::vector<LampNode> nodes;
  std::vector<uint32_t> sources{0};  // The binary node that each wide one is.
  while (nodes.size() < sources.size()) {
    const uint32_t index = sources[nodes.size()];
    const LightNode& source = binary[index];
    LampNode node{source.center,
                  source.radius,
                  beams[index],
                  source.power,
                  source.count(),
                  source.light_or_count,
                  0};
    if (source.first_child != kNone) {
      node.first = sources.size();
      AppendChildren(binary, index, sources);
      node.children = sources.size() - node.first;
    }
    nodes.push_back(node);
  }
  return nodes;
}

}  // namespace remora
