#include "proto/codec/probe_codec.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "proto/codec/format2/range_coder.h"

namespace remora {
namespace {

// All of these are part of the probe format.
constexpr int kChanceOfOne = 1 << format2::kChanceBits;
constexpr int kLeastChance = 16;
constexpr int kSlowestLearning = 48;  // A chance moves by at least 1/this of its error.
constexpr int kActivityClasses = 12;
constexpr int kMostSizeBits = 16;

// The chance of a yes, learnt from the answers so far.
class LearntBit {
 public:
  template <typename Coder>
  bool Code(Coder& coder, bool yes) {
    yes = coder.Bit(std::clamp(chance_ >> 4, kLeastChance, kChanceOfOne - kLeastChance), yes);
    answers_ = std::min(answers_ + 1, kSlowestLearning);
    chance_ += ((yes ? kChanceOfOne << 4 : 0) - chance_) / answers_;
    return yes;
  }

 private:
  int chance_ = kChanceOfOne << 3;  // With four more bits than the coder takes.
  int answers_ = 1;
};

// A number is the count of its size's bits in unary, those bits but the top one, and its sign.
class LearntNumber {
 public:
  template <typename Coder>
  int Code(Coder& coder, int value) {
    const auto size = static_cast<uint32_t>(std::abs(value));
    const auto width = static_cast<int>(std::bit_width(size));
    int bits = 0;
    while (bits < kMostSizeBits && has_more_bits_[bits].Code(coder, bits < width)) ++bits;
    if (bits == 0) return 0;
    int coded = 1;
    for (int bit = bits - 2; bit >= 0; --bit) {
      coded = 2 * coded + static_cast<int>(coder.Uniform(2, size >> bit & 1));
    }
    return coder.Uniform(2, value < 0 ? 1 : 0) != 0 ? -coded : coded;
  }

 private:
  std::array<LearntBit, kMostSizeBits> has_more_bits_{};
};

// From the sizes of the numbers to the left and above, and of the one in the next coarser band.
int ActivityClass(std::span<const int> plane, int size, int x, int y) {
  const auto at = [&](int column, int row) {
    return column < 0 || row < 0 || column >= size ? 0 : std::abs(plane[row * size + column]);
  };
  const int activity = 2 * (at(x - 1, y) + at(x, y - 1)) + at(x - 1, y - 1) + at(x + 1, y - 1) +
                       at(x - 2, y) + at(x, y - 2) + (x + y > 0 ? at(x / 2, y / 2) : 0);
  const auto squared = static_cast<uint32_t>(std::min(activity, 255) * std::min(activity, 255));
  return activity < 4
             ? activity
             : std::min(static_cast<int>(std::bit_width(squared)) - 1, kActivityClasses - 1);
}

// Drives either coder. A decoder's `probe` starts as zeros, and is filled in.
template <typename Coder>
void CodeProbe(Coder& coder, const Probe* base, Probe& probe) {
  uint32_t place = 0;
  for (int shift = 0; shift < 24; shift += 8) {
    place |= coder.Uniform(256, probe.place >> shift & 255) << shift;
  }
  probe.place = place;
  probe.dark_exponent =
      static_cast<int8_t>(coder.Uniform(256, static_cast<uint8_t>(probe.dark_exponent)));

  std::array<LearntNumber, kActivityClasses> numbers{};
  for (int p = 0; p < kProbePlanes; ++p) {
    const int size = ProbePlaneSize(p);
    std::vector<int> coded(ProbePlaneStart(p + 1) - ProbePlaneStart(p));
    for (int i = 0; i < size * size; ++i) {
      const int at = ProbePlaneStart(p) + i;
      const int before = base != nullptr ? base->coefficients[at] : 0;
      coded[i] = numbers[ActivityClass(coded, size, i % size, i / size)].Code(
          coder, probe.coefficients[at] - before);
      coder.Require(std::abs(before + coded[i]) <= kMaxProbeCoefficient);
      probe.coefficients[at] = static_cast<int16_t>(before + coded[i]);
    }
  }
}

}  // namespace

std::string EncodeProbe(const Probe& probe, const Probe* base) {
  format2::RangeEncoder encoder;
  encoder.Uniform(2, base != nullptr ? 1 : 0);
  Probe copy = probe;
  CodeProbe(encoder, base, copy);
  return std::move(encoder).Finish();
}

absl::StatusOr<Probe> DecodeProbe(Key key, std::string_view bytes, uint64_t hash,
                                  const Probe* base) {
  if (!IsProbeKey(key))
    return absl::DataLossError("a reflection probe has a key that none can have");
  format2::RangeDecoder decoder(bytes);
  const bool is_difference = decoder.Uniform(2, 0) != 0;
  if (is_difference && base == nullptr) {
    return absl::DataLossError("a reflection probe is a difference from one that is not held");
  }
  Probe probe{key};
  CodeProbe(decoder, is_difference ? base : nullptr, probe);
  if (decoder.damaged() || probe.Hash() != hash) {
    return absl::DataLossError("a reflection probe is damaged");
  }
  return probe;
}

}  // namespace remora
