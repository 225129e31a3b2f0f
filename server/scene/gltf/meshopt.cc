// meshoptimizer decodes all that EXT_meshopt_compression has. Debian's and Ubuntu's builds predate
// the two things that the KHR extension adds, so those are decoded here, as its appendices say:
// version 1 of the attributes, and the colour filter.
#include "server/scene/gltf/meshopt.h"

#include <meshoptimizer.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

namespace remora::gltf {
namespace {

// No stream shrinks data by a larger factor: a block of 256 equal elements takes two bits for each
// byte of one.
constexpr uint64_t kMaxRatio = 1024;

// The format's own numbers.
constexpr uint8_t kVersion1Header = 0xa1;
constexpr size_t kMinTailBytes = 24;
constexpr size_t kMaxBlockBytes = 8192;
constexpr size_t kMaxBlockElements = 256;
constexpr size_t kGroupElements = 16;

// Reads zeros past the end, and remembers that it did.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] uint8_t At(size_t at) const { return at < bytes_.size() ? bytes_[at] : 0; }
  uint8_t Next() { return At(next_++); }
  // Returns where they begin.
  size_t Skip(size_t count) { return (next_ += count) - count; }
  // One of the two-bit codes that lie from `start` on, lowest bits first.
  [[nodiscard]] int Code(size_t start, size_t i) const {
    return At(start + i / 4) >> (i % 4 * 2) & 3;
  }

  [[nodiscard]] bool overran() const { return next_ > bytes_.size(); }
  [[nodiscard]] bool at_end() const { return next_ == bytes_.size(); }

 private:
  std::string_view bytes_;
  size_t next_ = 0;
};

// One byte of each element of a block, as its delta.
using Deltas = std::array<uint8_t, kMaxBlockElements>;

// A short value with all its bits set stands for a whole byte, which follows the group.
void ReadGroup(ByteReader& in, size_t bits, uint8_t* out) {
  const size_t start = in.Skip(kGroupElements * bits / 8);
  const int all_set = (1 << bits) - 1;
  for (size_t i = 0; bits > 0 && i < kGroupElements; ++i) {
    const size_t shift = bits == 1 ? i % 8 : 8 - bits - i * bits % 8;
    const int value = in.At(start + i * bits / 8) >> shift & all_set;
    out[i] = static_cast<uint8_t>(bits < 8 && value == all_set ? in.Next() : value);
  }
}

Deltas ReadDeltas(ByteReader& in, int control, size_t count) {
  constexpr std::array<size_t, 5> kBits = {0, 1, 2, 4, 8};
  Deltas deltas{};
  if (control == 3) {
    std::generate_n(deltas.begin(), count, [&] { return in.Next(); });
  } else if (control != 2) {
    const size_t groups = (count + kGroupElements - 1) / kGroupElements;
    const size_t header = in.Skip((groups + 3) / 4);
    for (size_t group = 0; group < groups; ++group) {
      ReadGroup(in, kBits[control + in.Code(header, group)], &deltas[group * kGroupElements]);
    }
  }
  return deltas;
}

// A channel is four bytes of an element. Mode 0 has differences of bytes, mode 1 of pairs of bytes,
// and mode 2 the bits that flip, rotated by the mode's high half.
bool IsChannelMode(uint8_t mode) { return mode < 2 || (mode & 15) == 2; }

uint32_t ApplyDelta(uint8_t mode, uint32_t last, uint32_t delta) {
  if (mode >= 2) return last ^ std::rotr(delta, mode >> 4);
  const int bits = 8 << mode;
  const uint32_t mask = (1u << bits) - 1;
  uint32_t value = 0;
  for (int shift = 0; shift < 32; shift += bits) {
    const uint32_t zigzag = delta >> shift & mask;
    value |= (((last >> shift) + ((zigzag >> 1) ^ (0 - (zigzag & 1)))) & mask) << shift;
  }
  return value;
}

bool DecodeVersion1(std::string_view packed, size_t count, size_t stride, char* out) {
  const size_t channels = stride / 4;
  const size_t tail_bytes = std::max(stride + channels, kMinTailBytes);
  if (packed.size() < 1 + tail_bytes) return false;
  const std::string_view modes = packed.substr(packed.size() - channels);
  if (!std::ranges::all_of(modes, IsChannelMode)) return false;
  const char* baseline = modes.data() - stride;

  ByteReader in(packed.substr(1, packed.size() - 1 - tail_bytes));
  const size_t block = std::min(kMaxBlockBytes / stride & ~(kGroupElements - 1), kMaxBlockElements);
  for (size_t first = 0; first < count && !in.overran(); first += block) {
    const size_t elements = std::min(block, count - first);
    const size_t controls = in.Skip(channels);
    for (size_t channel = 0; channel < channels; ++channel) {
      std::array<uint32_t, kMaxBlockElements> words{};
      for (size_t byte = 0; byte < 4; ++byte) {
        const Deltas deltas = ReadDeltas(in, in.Code(controls, 4 * channel + byte), elements);
        for (size_t i = 0; i < elements; ++i) words[i] |= uint32_t{deltas[i]} << 8 * byte;
      }
      uint32_t value = 0;
      std::memcpy(&value, (first == 0 ? baseline : out + (first - 1) * stride) + 4 * channel, 4);
      for (size_t i = 0; i < elements; ++i) {
        value = ApplyDelta(modes[channel], value, words[i]);
        std::memcpy(out + (first + i) * stride + 4 * channel, &value, 4);
      }
    }
  }
  return in.at_end();
}

// From Y, Co, Cg and an alpha whose highest set bit tells how many bits they have, to RGBA.
template <typename Unsigned>
void DecodeColors(std::string& bytes) {
  using Signed = std::make_signed_t<Unsigned>;
  std::array<Unsigned, 4> color{};
  for (size_t at = 0; at < bytes.size(); at += sizeof(color)) {
    std::memcpy(color.data(), &bytes[at], sizeof(color));
    const int one = (1 << std::bit_width(color[3] | 1u)) - 1;
    const int y = color[0];
    const int orange = static_cast<Signed>(color[1]);
    const int green = static_cast<Signed>(color[2]);
    const int alpha = color[3] & one >> 1;
    const std::array rgba = {y + orange - green, y + green, y - orange - green,
                             alpha << 1 | (alpha & 1)};
    const double scale = static_cast<double>(std::numeric_limits<Unsigned>::max()) / one;
    for (size_t c = 0; c < 4; ++c) {
      color[c] = static_cast<Unsigned>(std::lround(std::clamp(rgba[c], 0, one) * scale));
    }
    std::memcpy(&bytes[at], color.data(), sizeof(color));
  }
}

bool Unpack(std::string_view mode, std::string_view packed, size_t count, size_t stride,
            char* out) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(packed.data());
  if (mode == "INDICES") {
    return meshopt_decodeIndexSequence(out, count, stride, bytes, packed.size()) == 0;
  }
  if (mode == "TRIANGLES") {
    return meshopt_decodeIndexBuffer(out, count, stride, bytes, packed.size()) == 0;
  }
  if (bytes[0] == kVersion1Header) return DecodeVersion1(packed, count, stride, out);
  return meshopt_decodeVertexBuffer(out, count, stride, bytes, packed.size()) == 0;
}

// meshoptimizer is safe on any bytes, but asserts this.
bool GoTogether(std::string_view mode, std::string_view filter, uint64_t count, uint64_t stride) {
  if (mode != "ATTRIBUTES") {
    return (stride == 2 || stride == 4) && filter == "NONE" &&
           (mode == "INDICES" || (mode == "TRIANGLES" && count % 3 == 0));
  }
  if (filter == "OCTAHEDRAL" || filter == "COLOR") return stride == 4 || stride == 8;
  if (filter == "QUATERNION") return stride == 8;
  return (filter == "NONE" || filter == "EXPONENTIAL") && stride > 0 && stride <= 256 &&
         stride % 4 == 0;
}

}  // namespace

std::string DecodeMeshopt(const Json& extension, std::string_view packed,
                          absl::FunctionRef<void(uint64_t)> charge) {
  const std::string_view mode = extension["mode"].String();
  const std::string_view filter = extension["filter"].String("NONE");
  const uint64_t count = extension["count"].Count();
  const uint64_t stride = extension["byteStride"].Count();
  if (!GoTogether(mode, filter, count, stride)) {
    extension.Fail("has a mode, filter, count and byteStride that don't go together");
  }
  if (count == 0 || count * stride / kMaxRatio >= packed.size()) extension.Fail("is damaged");
  charge(count * stride);
  std::string out(count * stride, '\0');
  if (!Unpack(mode, packed, count, stride, out.data())) {
    extension.Fail("is damaged, or of a newer version");
  }
  if (filter == "OCTAHEDRAL") meshopt_decodeFilterOct(out.data(), count, stride);
  if (filter == "QUATERNION") meshopt_decodeFilterQuat(out.data(), count, stride);
  if (filter == "EXPONENTIAL") meshopt_decodeFilterExp(out.data(), count, stride);
  if (filter == "COLOR") stride == 4 ? DecodeColors<uint8_t>(out) : DecodeColors<uint16_t>(out);
  return out;
}

}  // namespace remora::gltf
