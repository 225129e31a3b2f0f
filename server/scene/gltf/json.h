// A cursor into glTF's JSON that knows where it is, so that every error names its place.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include <glm/glm.hpp>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "server/scene/gltf/json_tree.h"
#include "server/scene/limits.h"

namespace remora::gltf {

// Nearly every line of the reader can meet a bad file, so it unwinds with this, which never gets
// past ReadScene.
struct Error : std::runtime_error {
  Error(const std::string& message, absl::StatusCode code) : runtime_error(message), code(code) {}
  absl::StatusCode code;
};

// May stand for a value that is absent. Getters give `fallback` for that, and throw for a value of
// the wrong kind.
class Json {
 public:
  static JsonTree Parse(std::string_view text, const SceneLimits& limits);

  // The tree must outlive the cursor and all that come from it.
  explicit Json(const JsonTree& tree) : Json(tree, tree.root()) {}

  explicit operator bool() const { return value_ != nullptr; }
  [[nodiscard]] std::string place() const;

  Json operator[](std::string_view key) const;
  Json operator[](size_t index) const;
  [[nodiscard]] Json Extension(std::string_view name) const { return (*this)["extensions"][name]; }
  // A member of `extras`. That may hold anything, so it is absent unless `extras` is an object.
  [[nodiscard]] Json Extra(std::string_view name) const;
  [[nodiscard]] size_t size() const;  // Of an array; 0 if absent.

  [[nodiscard]] bool Bool(bool fallback) const;
  [[nodiscard]] std::string_view String(std::string_view fallback = "") const;
  [[nodiscard]] double Number(double fallback) const;  // Within what a float holds.
  [[nodiscard]] float Clamped(float fallback, float low, float high) const;
  [[nodiscard]] uint64_t Count() const;  // A whole number below 2^40, which must be there.
  [[nodiscard]] uint64_t Count(uint64_t fallback) const { return *this ? Count() : fallback; }
  [[nodiscard]] size_t IndexInto(const Json& array) const;

  template <int N>
  [[nodiscard]] glm::vec<N, double> Vector(glm::vec<N, double> fallback) const {
    if (!*this) return fallback;
    if (size() != N) Fail("must have " + std::to_string(N) + " numbers");
    for (int i = 0; i < N; ++i) fallback[i] = (*this)[i].Number(fallback[i]);
    return fallback;
  }

  // `what` continues a sentence that starts with the place.
  [[noreturn]] void Fail(const std::string& what) const;
  void CheckLimit(uint64_t count, uint64_t limit, const char* unit) const;

 private:
  // Room for the steps to an extension's member. With less, reading a node would allocate.
  static constexpr size_t kInlineStepBytes = 64;

  Json(const JsonTree& tree, uint32_t index) : tree_(&tree), index_(index), value_(&tree[index]) {}
  [[nodiscard]] Json Absent(std::initializer_list<std::string_view> step) const;
  [[nodiscard]] std::string Subject() const;

  const JsonTree* tree_;
  uint32_t index_;                // Of the value, or of the last one on the way to an absent one.
  const JsonTree::Value* value_;  // Null if absent.
  absl::InlinedVector<char, kInlineStepBytes> absent_steps_;  // From `index_` on.
};

}  // namespace remora::gltf
