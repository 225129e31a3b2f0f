// A small ray caster, which stands in for the picture that a simulated player does not draw. The
// client links no ray-tracing library.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "shaders/maths.h"

namespace remora::cli {

// A binary bounding volume hierarchy over triangles. It never changes, so threads may share it.
class TriangleBvh {
 public:
  using Corners = std::array<vec3, 3>;

  struct Landing {
    float distance = 0;
    vec3 normal{0};  // The triangle's, on the side that the ray came from.
  };

  // All numbers must be finite.
  explicit TriangleBvh(std::vector<Corners> triangles);

  // The nearest hit. `direction` is a unit vector.
  [[nodiscard]] std::optional<Landing> Cast(vec3 origin, vec3 direction) const;

 private:
  // A leaf holds `count` triangles from `first` on. With a count of 0, the nodes `first` and
  // `first + 1` are its children.
  struct Node {
    vec3 low{0};
    uint32_t first = 0;
    vec3 high{0};
    uint32_t count = 0;
  };

  // Finds a leaf's box, and gives it two children if it has many triangles.
  void Split(size_t index);

  std::vector<Corners> triangles_;
  std::vector<Node> nodes_;
};

}  // namespace remora::cli
