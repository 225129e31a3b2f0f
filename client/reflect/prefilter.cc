#include "client/reflect/prefilter.h"

#include <algorithm>
#include <cmath>

namespace remora {
namespace {

// A lobe reads a square of texels as one if the square is no wider than this share of its angle
// from the lobe's middle, or of the lobe's own width. Smaller takes more time and memory; larger
// draws steps around a bright lamp.
constexpr float kWidestSquare = 0.4f;

// A quadtree over the sharpest map. Its texels come first, and then ever larger squares of them.
struct Square {
  vec3 direction{0};
  float steradians = 0;
  std::array<uint16_t, 4> children{};
};

struct Tap {
  float weight;
  float tail_weight;  // The part of it that sources have instead.
  uint32_t square;
};

// The same for all probes.
class Lobes {
 public:
  Lobes() {
    for (int texel = 0; texel < kProbeTexels; ++texel) {
      const vec3 direction = ProbeTexelDirection(texel, kRemoraProbeSize);
      squares_.push_back({direction, ProbeTexelSteradians(direction, kRemoraProbeSize)});
    }
    for (int size = kRemoraProbeSize / 2, finer = 0; size >= kLargestSquares; size /= 2) {
      first_root_ = static_cast<uint32_t>(squares_.size());
      for (int texel = 0; texel < size * size; ++texel) {
        const int first = finer + texel / size * 4 * size + texel % size * 2;
        AddSquare({first, first + 1, first + 2 * size, first + 2 * size + 1});
      }
      finer = static_cast<int>(first_root_);
    }
    for (int map = 1; map < kRemoraProbeMaps; ++map) {
      const int size = RemoraProbeMapSize(map);
      const float alpha =
          std::pow(kRemoraAlphaPerMap, static_cast<float>(map + 1 - kRemoraProbeMaps));
      for (int texel = 0; texel < size * size; ++texel)
        AddLobe(ProbeTexelDirection(texel, size), alpha);
    }
  }

  [[nodiscard]] std::array<std::vector<vec3>, kRemoraProbeMaps> Filter(
      std::span<const vec3> radiance, std::span<const vec3> bright) const {
    const std::vector<vec3> flux = FluxOfSquares(radiance);
    const std::vector<vec3> bright_flux = FluxOfSquares(bright);
    std::array<std::vector<vec3>, kRemoraProbeMaps> maps{{{radiance.begin(), radiance.end()}}};
    size_t tap = 0;
    auto end = ends_.begin();
    for (int map = 1; map < kRemoraProbeMaps; ++map) {
      for (int left = RemoraProbeMapSize(map) * RemoraProbeMapSize(map); left > 0; --left, ++end) {
        vec3 sum(0);
        for (; tap < *end; ++tap) {
          const auto [weight, tail_weight, square] = taps_[tap];
          sum += flux[square] * weight - bright_flux[square] * tail_weight;
        }
        maps[map].push_back(max(sum, 0.0f));
      }
    }
    return maps;
  }

 private:
  static constexpr int kLargestSquares = 4;  // On a side of the map.

  [[nodiscard]] std::vector<vec3> FluxOfSquares(std::span<const vec3> radiance) const {
    std::vector<vec3> flux(squares_.size(), vec3(0));
    for (int i = 0; i < kProbeTexels; ++i) flux[i] = radiance[i] * squares_[i].steradians;
    for (size_t i = kProbeTexels; i < squares_.size(); ++i) {
      for (const uint16_t child : squares_[i].children) flux[i] += flux[child];
    }
    return flux;
  }

  void AddSquare(std::array<int, 4> children) {
    Square square;
    for (size_t i = 0; i < children.size(); ++i) {
      const Square& child = squares_[children[i]];
      square.direction += child.direction * child.steradians;
      square.steradians += child.steradians;
      square.children[i] = static_cast<uint16_t>(children[i]);
    }
    square.direction = normalize(square.direction);
    squares_.push_back(square);
  }

  void AddLobe(vec3 middle, float alpha) {
    const size_t first = taps_.size();
    float total = 0;
    std::vector<uint32_t> open;
    for (uint32_t root = first_root_; root < squares_.size(); ++root) open.push_back(root);
    while (!open.empty()) {
      const uint32_t index = open.back();
      open.pop_back();
      const Square& square = squares_[index];
      const float cosine = dot(square.direction, middle);
      const float width = std::sqrt(square.steradians);
      if (cosine < -width) continue;
      const float angle = std::sqrt(std::max(2 - 2 * cosine, 0.0f));
      if (index >= kProbeTexels &&
          width > kWidestSquare * std::max(angle, std::min(2 * alpha, 1.0f))) {
        open.insert(open.end(), square.children.begin(), square.children.end());
      } else if (cosine > 0) {
        taps_.push_back({RemoraLobeWeight(alpha, cosine),
                         RemoraLobeWeight(alpha, std::min(cosine, RemoraTailCosine(alpha))),
                         index});
        total += taps_.back().weight * square.steradians;
      }
    }
    for (Tap& tap : std::span(taps_).subspan(first)) {
      tap.weight /= total;
      tap.tail_weight /= total;
    }
    ends_.push_back(taps_.size());
  }

  std::vector<Square> squares_;
  uint32_t first_root_ = 0;
  std::vector<Tap> taps_;
  std::vector<size_t> ends_;  // Of each texel's taps, map after map.
};

}  // namespace

std::array<std::vector<vec3>, kRemoraProbeMaps> PrefilterProbe(std::span<const vec3> radiance,
                                                               std::span<const vec3> bright) {
  static const Lobes lobes;  // A client without reflections never makes them.
  return lobes.Filter(radiance, bright);
}

}  // namespace remora
