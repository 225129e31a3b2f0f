// A reflection probe as the server keeps it, the stream carries it and a client holds it: the
// rounded wavelet coefficients of its maps. docs/formats.md has the details.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "shaders/probe_maths.h"

namespace remora {

// The protocol's format and limits, which stream.proto explains.
inline constexpr uint32_t kProbeFormat = 1;
inline constexpr uint32_t kMinProbes = 16;
inline constexpr uint32_t kDefaultProbes = 256;
inline constexpr uint32_t kMaxProbes = 4096;

// A probe has four planes: luminance at the full size, and at half of it two of chroma and one of
// distance.
inline constexpr int kProbePlanes = 4;
inline constexpr int kSmallProbeTexels = kRemoraProbeDepthSize * kRemoraProbeDepthSize;
constexpr int ProbePlaneSize(int plane) {
  return plane == 0 ? kRemoraProbeSize : kRemoraProbeDepthSize;
}
constexpr int ProbePlaneStart(int plane) {
  return plane == 0 ? 0 : kProbeTexels + (plane - 1) * kSmallProbeTexels;
}

inline constexpr int kMaxProbeCoefficient = 32767;

struct Probe {
  Key key = 0;
  uint32_t place = 0;  // As RemoraProbePlace takes it.
  // Luminance is kept as log2(1 + luminance / 2^this), so that what is far darker costs nothing.
  int8_t dark_exponent = 0;
  // Plane after plane, each by rows, with the coarser bands towards its top left corner.
  std::array<int16_t, ProbePlaneStart(kProbePlanes)> coefficients{};

  bool operator==(const Probe&) const = default;

  // Of all the above.
  [[nodiscard]] uint64_t Hash() const;
};
using ProbePtr = std::shared_ptr<const Probe>;

// What a probe sees, by rows of its octahedral maps.
struct ProbeMaps {
  std::vector<vec3> radiance_nits;  // kProbeTexels.
  std::vector<float> distances;     // kSmallProbeTexels, in units of the probes' spacing.
};

// Any value is taken: what is not finite or out of range is clamped. A coefficient that has hardly
// moved stays as `last` has it, so that noise makes no difference to send. `last` may be null.
Probe QuantizeProbe(Key key, uint32_t place, const ProbeMaps& maps, const Probe* last);

// Finite and not negative, whatever the coefficients.
ProbeMaps DequantizeProbe(const Probe& probe);

// About the root mean square of the texels' relative change. Infinite if it has moved.
float ProbeChange(const Probe& from, const Probe& to);

}  // namespace remora
