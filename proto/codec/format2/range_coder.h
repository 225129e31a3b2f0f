// A range coder of 32 bits. The encoder and the decoder have the same methods: each takes the value
// to encode, which the decoder ignores, and returns the value. So one model drives both.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "proto/codec/format2/distributions.h"

namespace remora::format2 {

// A byte moves whenever the range falls below this.
inline constexpr uint32_t kLeastRange = 1 << 24;

// The bits that move once the range has narrowed to `size`: none, 8 or 16. Counting them is quicker
// than a loop, whose branch could not be predicted.
inline int BitsToMove(uint32_t size) { return std::countl_zero(size | 1) & 24; }

// The bytes that end a code, so that it decodes alike whatever follows it.
inline int ClosingBytes(uint32_t range) { return range >= 2 * kLeastRange ? 1 : 2; }

class RangeEncoder {
 public:
  static constexpr bool kEncodes = true;

  // `chance` is that of a yes, in units of 2^-kChanceBits.
  bool Bit(uint32_t chance, bool yes) {
    const uint32_t bound = (range_ >> kChanceBits) * chance;
    Narrow(yes ? 0 : bound, yes ? bound : range_ - bound);
    return yes;
  }

  // One of `count` values that are equally likely. There are 2^14 at most.
  uint32_t Uniform(uint32_t count, uint32_t value) {
    const uint32_t unit = range_ / count;
    Narrow(unit * value, unit);
    return value;
  }

  int Symbol(const Distribution& distribution, int symbol) {
    const uint32_t unit = range_ >> kFrequencyBits;
    const uint32_t start = distribution.starts[symbol];
    Narrow(unit * start, unit * (distribution.starts[symbol + 1] - start));
    return symbol;
  }

  void Require(bool /*condition*/) {}

  std::string Finish() && {
    const int count = ClosingBytes(range_);
    Add(0xffffffff >> (8 * count));
    Move(8 * count);
    bytes_.resize(written_);
    return std::move(bytes_);
  }

 private:
  void Narrow(uint32_t start, uint32_t size) {
    Add(start);
    const int bits = BitsToMove(size);
    range_ = size << bits;
    Move(bits);
  }

  void Add(uint32_t amount) {
    low_ += amount;
    if (low_ >= amount) return;
    for (size_t i = written_; i-- > 0;) {
      bytes_[i] = static_cast<char>(bytes_[i] + 1);
      if (bytes_[i] != 0) break;
    }
  }

  void Move(int bits) {
    const size_t at = written_;
    const uint32_t low = low_;
    written_ += bits / 8;
    low_ <<= bits;
    if (at + 2 > bytes_.size()) [[unlikely]]
      bytes_.resize(2 * at + kFirstRoom);
    char* out = &bytes_[at];
    out[0] = static_cast<char>(low >> 24);
    out[1] = static_cast<char>(low >> 16);
  }

  // In bytes. With less, most bricks grow their buffer; with more, small ones waste memory.
  static constexpr size_t kFirstRoom = 96;

  std::string bytes_;
  size_t written_ = 0;
  uint32_t low_ = 0;
  uint32_t range_ = 0xffffffff;
};

// Once anything is wrong it stays damaged, and yields harmless values.
class RangeDecoder {
 public:
  static constexpr bool kEncodes = false;

  // The code is at the start of `bytes`.
  explicit RangeDecoder(std::string_view bytes) : bytes_(bytes) {
    Move(16);
    Move(16);
  }

  bool Bit(uint32_t chance, bool /*yes*/) {
    const uint32_t bound = (range_ >> kChanceBits) * chance;
    const bool yes = code_ < bound;
    Narrow(yes ? 0 : bound, yes ? bound : range_ - bound);
    return yes;
  }

  uint32_t Uniform(uint32_t count, uint32_t /*value*/) {
    const uint32_t unit = range_ / count;
    const uint32_t value = Below(count, code_ / unit);
    Narrow(unit * value, unit);
    return value;
  }

  int Symbol(const Distribution& distribution, int /*symbol*/) {
    const uint32_t unit = range_ >> kFrequencyBits;
    const int symbol = distribution.SymbolAt(Below(1 << kFrequencyBits, code_ / unit));
    const uint32_t start = distribution.starts[symbol];
    Narrow(unit * start, unit * (distribution.starts[symbol + 1] - start));
    return symbol;
  }

  void Require(bool condition) { damaged_ |= !condition; }

  // Once all is decoded: the length of the code, and whether it was sound.
  [[nodiscard]] size_t size() const { return read_ - 4 + ClosingBytes(range_); }
  [[nodiscard]] bool damaged() const { return damaged_ || size() > bytes_.size(); }

 private:
  uint32_t Below(uint32_t limit, uint32_t value) {
    if (value < limit) [[likely]]
      return value;
    damaged_ = true;
    return 0;
  }

  void Narrow(uint32_t start, uint32_t size) {
    code_ -= start;
    const int bits = BitsToMove(size);
    range_ = size << bits;
    Move(bits);
  }

  [[nodiscard]] uint32_t ByteAt(size_t at) const {
    return at < bytes_.size() ? static_cast<uint8_t>(bytes_[at]) : 0;
  }

  void Move(int bits) {
    code_ = code_ << bits | (ByteAt(read_) << 8 | ByteAt(read_ + 1)) >> (16 - bits);
    read_ += bits / 8;
  }

  std::string_view bytes_;
  size_t read_ = 0;
  uint32_t code_ = 0;  // From the low end of the range.
  uint32_t range_ = 0xffffffff;
  bool damaged_ = false;
};

}  // namespace remora::format2
