#include "server/scene/enclosures.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <numbers>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "server/scene/indexed_scene.h"
#include "server/scene/text.h"

namespace remora {
namespace {

constexpr double kHalfTurn = std::numbers::pi;

// The triangles and lamps that one search may look at, some tenths of a second's worth. With more,
// a huge scene starts later; with fewer, its hints go missing.
constexpr uint64_t kMaxSteps = 4'000'000;
constexpr size_t kMaxNamedBulbs = 5;  // More would flood the log.

// A bulb lies within this distance of its lamp, and within this share of the scene's diagonal.
// Larger values take a closet, or a model of a room, for one; smaller ones miss a lantern.
constexpr double kMaxBulbRadiusM = 0.6;
constexpr double kMaxBulbShareOfScene = 0.15;
// So many rays from a lamp, of which so many may leave a bulb, as through its socket. If more
// might, a deep lampshade would count.
constexpr size_t kLampRays = 64;
constexpr size_t kMaxEscapingRays = 3;

// Only the largest few instances can be a dome. The ground may be larger than it is.
constexpr size_t kDomeSuspects = 4;
// A dome is seen from this share of its height, so that it may be open below. A higher point would
// miss a room's low openings, and a lower one might lie under the dome's rim.
constexpr double kDomeViewHeight = 0.02;
// The share of the sky that may show through its cracks. Larger takes a keyhole for a crack.
constexpr double kMaxDomeGap = 1e-5;
// A shell with light of its own inside is a room, unless it is this high. Lower warns of halls.
constexpr double kMinLitDomeHeightM = 15;

using Corners = std::array<glm::dvec3, 3>;

bool StopsLight(const Material& material) {
  const bool has_no_holes = material.alpha_mode == AlphaMode::kOpaque ||
                            (material.base_color.a == 1 && material.base_color_texture.image < 0);
  const bool is_metal = material.metallic == 1 && material.metallic_roughness_texture.image < 0;
  return has_no_holes && (material.transmission == 0 || is_metal);
}

bool Shines(const Light& light) { return light.intensity > 0 && light.color != glm::vec3(0); }

bool Holds(const Bounds& box, glm::dvec3 point, double margin_m = 0) {
  return glm::distance(glm::clamp(point, box.low_m, box.high_m), point) <= margin_m;
}

double DiagonalOf(const Bounds& box) { return glm::distance(box.low_m, box.high_m); }

// Spread evenly over the directions that the lamp shines in, on a Fibonacci spiral.
std::array<glm::dvec3, kLampRays> RaysOf(const Light& lamp) {
  const double least_cosine = lamp.type == LightType::kSpot        ? std::cos(lamp.outer_cone_rad)
                              : lamp.type == LightType::kRectangle ? 0
                                                                   : -1;
  const glm::dvec3 axis = lamp.direction;
  const glm::dvec3 across = AnyPerpendicular(axis);
  std::array<glm::dvec3, kLampRays> rays{};
  for (size_t i = 0; i < kLampRays; ++i) {
    const double cosine = glm::mix(1.0, least_cosine, (static_cast<double>(i) + 0.5) / kLampRays);
    const double turn = 2 * kHalfTurn * std::numbers::phi * static_cast<double>(i);
    rays[i] = cosine * axis + std::sqrt(1 - cosine * cosine) *
                                  (std::cos(turn) * across + std::sin(turn) * cross(axis, across));
  }
  return rays;
}

// Signed, as seen from the origin (Van Oosterom and Strackee, 1983).
double SolidAngleOf(glm::dvec3 a, glm::dvec3 b, glm::dvec3 c) {
  const glm::dvec3 far(length(a), length(b), length(c));
  return 2 * std::atan2(dot(a, cross(b, c)), far.x * far.y * far.z + dot(a, b) * far.z +
                                                 dot(b, c) * far.x + dot(c, a) * far.y);
}

// Of the part that lies above the horizon.
double SolidAngleOfTop(const Corners& corners) {
  std::array<glm::dvec3, 4> top{};
  size_t count = 0;
  for (size_t i = 0; i < 3; ++i) {
    const glm::dvec3 from = corners[i];
    const glm::dvec3 to = corners[(i + 1) % 3];
    if (from.y > 0) top[count++] = from;
    if ((from.y > 0) != (to.y > 0)) top[count++] = glm::mix(from, to, from.y / (from.y - to.y));
  }
  double sum = 0;
  for (size_t i = 2; i < count; ++i) sum += SolidAngleOf(top[0], top[i - 1], top[i]);
  return sum;
}

class EnclosureFinder {
 public:
  explicit EnclosureFinder(const SceneEditor& editor)
      : editor_(editor), indexed_(editor.indexed()), scene_(editor.scene()) {}

  void WarnOfDome(std::vector<std::string>& warnings) {
    std::string outside = scene_.sky.radiance_nits != glm::vec3(0) ? "the sky" : "";
    for (const Light& light : scene_.lights) {
      if (light.type != LightType::kDirectional || !Shines(light) || light.no_shadow) continue;
      absl::StrAppend(&outside, outside.empty() ? "" : " and ", "the light ", Quoted(light.name));
      break;
    }
    if (outside.empty()) return;
    for (const Instance* suspect : LargestInstances()) {
      if (!IsDome(*suspect)) continue;
      warnings.push_back(absl::StrFormat(
          "the scene lies inside %s, as in a sky dome, and so gets no light from %s; %s",
          NodeOf(*suspect), outside, CureFor(*suspect)));
    }
  }

  void WarnOfBulbs(std::vector<std::string>& warnings) {
    std::vector<std::pair<const Light*, const Instance*>> suspects = LampsInBoxes();
    // Small meshes are the likeliest, so they get their turn before the steps run out.
    std::ranges::stable_sort(suspects, {}, [&](const auto& pair) { return Size(*pair.second); });
    const double reach_m =
        suspects.empty()
            ? 0
            : std::min(kMaxBulbRadiusM, kMaxBulbShareOfScene * DiagonalOf(editor_.bounds()));
    size_t count = 0;
    for (const auto& [lamp, bulb] : suspects) {
      if (!IsBulb(*bulb, *lamp, reach_m) || ++count > kMaxNamedBulbs) continue;
      warnings.push_back(
          absl::StrFormat("the light %s lies inside %s, as in a bulb, and so lights nothing; %s",
                          Quoted(lamp->name), NodeOf(*bulb), CureFor(*bulb)));
    }
    if (count > kMaxNamedBulbs) {
      warnings.push_back(absl::StrCat(count - kMaxNamedBulbs, " more lights lie inside bulbs"));
    }
  }

 private:
  [[nodiscard]] uint64_t Size(const Instance& instance) const {
    return indexed_.extents[instance.mesh].triangles;
  }

  [[nodiscard]] Bounds BoxOf(const Instance& instance) const {
    return Transformed(indexed_.extents[instance.mesh].box, instance.to_world);
  }

  [[nodiscard]] bool IsSuspect(const Instance& instance) const {
    return !instance.no_shadow && instance.deformation == nullptr && Size(instance) > 0;
  }

  [[nodiscard]] std::string NodeOf(const Instance& instance) const {
    const Node& node = indexed_.nodes.ById(instance.id >> 32);
    return absl::StrCat("the mesh of node ", node.id, " ", Quoted(node.name));
  }

  // Hiding a node would hide what it carries too.
  [[nodiscard]] std::string CureFor(const Instance& instance) const {
    const Node& node = indexed_.nodes.ById(instance.id >> 32);
    const bool needs_id = indexed_.nodes.Named(node.name).size() != 1;
    const bool is_bare =
        indexed_.nodes.CarriedBy(node.id).empty() && indexed_.lights.CarriedBy(node.id).empty();
    return absl::StrCat("`remora edit HOST:PORT --node ", Quoted(node.name),
                        needs_id ? absl::StrCat(" --id ", node.id) : "",
                        " --shadow off` lets the light through",
                        is_bare ? ", and so does --hide" : "");
  }

  bool Spend(uint64_t steps) {
    if (steps > steps_left_) return false;
    steps_left_ -= steps;
    return true;
  }

  // Those that stop light, relative to `origin_m`. None if they are more than the steps left.
  template <typename Visit>
  void ForEachTriangle(const Instance& instance, glm::dvec3 origin_m, const Visit& visit) {
    if (!Spend(Size(instance))) return;
    glm::dmat4x3 m = instance.to_world;
    m[3] -= origin_m;
    for (const Primitive& part : scene_.meshes[instance.mesh]->primitives) {
      if (!StopsLight(scene_.materials[part.material])) continue;
      const auto corner = [&](size_t i) {
        return m * glm::dvec4(part.positions[part.indices[i]], 1);
      };
      for (size_t i = 0; i < part.indices.size(); i += 3) {
        visit(Corners{corner(i), corner(i + 1), corner(i + 2)});
      }
    }
  }

  std::vector<std::pair<const Light*, const Instance*>> LampsInBoxes() {
    std::vector<const Light*> lamps;
    for (const Light& light : scene_.lights) {
      if (light.type != LightType::kDirectional && Shines(light) && !light.no_shadow) {
        lamps.push_back(&light);
      }
    }
    std::vector<std::pair<const Light*, const Instance*>> pairs;
    if (lamps.empty()) return pairs;
    const auto x_of = [](const Light* lamp) { return lamp->position_m.x; };
    std::ranges::stable_sort(lamps, {}, x_of);
    for (const Instance& instance : scene_.instances) {
      if (!IsSuspect(instance)) continue;
      const Bounds box = BoxOf(instance);
      for (auto lamp = std::ranges::lower_bound(lamps, box.low_m.x, {}, x_of);
           lamp != lamps.end() && x_of(*lamp) <= box.high_m.x && Spend(1); ++lamp) {
        if (Holds(box, (*lamp)->position_m)) pairs.emplace_back(*lamp, &instance);
      }
    }
    return pairs;
  }

  bool IsBulb(const Instance& instance, const Light& lamp, double reach_m) {
    if (!Spend(kLampRays)) return false;
    const std::array<glm::dvec3, kLampRays> rays = RaysOf(lamp);
    std::bitset<kLampRays> stopped;
    ForEachTriangle(instance, lamp.position_m, [&](const Corners& corners) {
      const auto& [a, b, c] = corners;
      if (std::max({dot(a, a), dot(b, b), dot(c, c)}) > reach_m * reach_m) return;
      // A ray hits if it is a sum of the corners with no negative weight.
      const double volume = dot(a, cross(b, c));
      const glm::dmat3 weights = glm::dmat3(cross(b, c), cross(c, a), cross(a, b)) * volume;
      for (size_t i = 0; volume != 0 && i < kLampRays; ++i) {
        if (glm::all(glm::greaterThanEqual(rays[i] * weights, glm::dvec3(0)))) stopped.set(i);
      }
    });
    return stopped.count() + kMaxEscapingRays >= kLampRays;
  }

  [[nodiscard]] std::vector<const Instance*> LargestInstances() const {
    std::vector<std::pair<double, const Instance*>> largest;
    for (const Instance& instance : scene_.instances) {
      if (!IsSuspect(instance)) continue;
      const double size_m = DiagonalOf(BoxOf(instance));
      const auto is_smaller = [&](const auto& other) { return other.first < size_m; };
      largest.emplace(std::ranges::find_if(largest, is_smaller), size_m, &instance);
      if (largest.size() > kDomeSuspects) largest.pop_back();
    }
    std::vector<const Instance*> instances;
    instances.reserve(largest.size());
    for (const auto& [size_m, instance] : largest) instances.push_back(instance);
    return instances;
  }

  bool IsDome(const Instance& instance) {
    const Bounds box = BoxOf(instance);
    return CoversTheSky(instance, box) && HoldsMostOthers(instance, box) &&
           (box.high_m.y - box.low_m.y >= kMinLitDomeHeightM || !HasLampsOrEmitters());
  }

  // The signed solid angles of a single closed shell add up to all that lies above the horizon.
  // Rays might miss a small window, but this sum lacks it. That of a wall with two faces is zero.
  bool CoversTheSky(const Instance& instance, const Bounds& box) {
    const glm::dvec3 eye_m = glm::mix(box.low_m, box.high_m, glm::dvec3(0.5, kDomeViewHeight, 0.5));
    double solid_angle = 0;
    ForEachTriangle(instance, eye_m, [&](const Corners& c) { solid_angle += SolidAngleOfTop(c); });
    return std::abs(std::abs(solid_angle) / (2 * kHalfTurn) - 1) <= kMaxDomeGap;
  }

  [[nodiscard]] bool HoldsMostOthers(const Instance& dome, const Bounds& box) const {
    const double margin_m = kDomeViewHeight * (box.high_m.y - box.low_m.y);
    size_t inside = 0;
    for (const Instance& other : scene_.instances) {
      if (&other == &dome || Size(other) == 0) continue;
      const Bounds its = BoxOf(other);
      if (Holds(box, its.low_m, margin_m) && Holds(box, its.high_m, margin_m)) ++inside;
    }
    return inside > 0 && 2 * inside + 1 >= scene_.instances.size();
  }

  [[nodiscard]] bool HasLampsOrEmitters() const {
    const auto is_lamp = [](const Light& light) {
      return light.type != LightType::kDirectional && Shines(light);
    };
    const auto emits = [](const Material& m) { return m.emission_nits != glm::vec3(0); };
    return std::ranges::any_of(scene_.lights, is_lamp) ||
           std::ranges::any_of(scene_.materials, emits);
  }

  const SceneEditor& editor_;
  const IndexedScene& indexed_;
  const Scene& scene_;
  uint64_t steps_left_ = kMaxSteps;
};

}  // namespace

std::vector<std::string> WarnOfEnclosures(const SceneEditor& editor) {
  std::vector<std::string> warnings;
  EnclosureFinder(editor).WarnOfDome(warnings);
  EnclosureFinder(editor).WarnOfBulbs(warnings);
  return warnings;
}

}  // namespace remora
