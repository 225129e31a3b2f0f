// Parsed JSON in 16 bytes a value, so that a file of a million nodes fits beside its scene.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"

namespace remora::gltf {

class JsonTree {
 public:
  enum class Kind : uint8_t { kNull, kFalse, kTrue, kNumber, kString, kArray, kObject };

  // The bytes of a string, or the values in an array or an object.
  struct Range {
    uint32_t first;
    uint32_t size;
  };

  struct Value {
    Kind kind : 3;
    uint32_t key : 29;  // If it is a member of an object, the number of its key.
    uint32_t parent;
    union {
      double number;
      Range range;
    };
  };

  // The most text that a tree's numbers can span. A member takes at least 5 bytes.
  static constexpr uint64_t kMaxBytes = uint64_t{1} << 31;

  // The error is the parser's complaint, in one line.
  static absl::StatusOr<JsonTree> Parse(std::string_view text);

  // Values are known by their indices.
  [[nodiscard]] uint32_t root() const { return values_.size() - 1; }
  const Value& operator[](uint32_t index) const { return values_[index]; }

  // Of two members with one key, the later counts.
  [[nodiscard]] std::optional<uint32_t> Member(const Value& object, std::string_view key) const;

  [[nodiscard]] std::string_view String(const Value& value) const {
    return std::string_view(strings_).substr(value.range.first, value.range.size);
  }

  // Such as "nodes[3].mesh", and empty for the root.
  [[nodiscard]] std::string PlaceOf(uint32_t index) const;

 private:
  class Builder;

  // The values in a container lie together, and an object's are sorted by key. A vector would need
  // twice the memory while it grows.
  std::deque<Value> values_;
  std::string strings_;
  std::vector<std::string> keys_;
  absl::flat_hash_map<std::string, uint32_t> key_numbers_;
};

}  // namespace remora::gltf
