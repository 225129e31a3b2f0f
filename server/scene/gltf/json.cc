#include "server/scene/gltf/json.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"

namespace remora::gltf {
namespace {

using Kind = JsonTree::Kind;

void CheckLimitOf(const std::string& subject, uint64_t count, uint64_t limit, const char* unit) {
  if (count <= limit) return;
  throw Error(absl::StrCat(subject, "comes to ", count, " ", unit, "; the limit is ", limit),
              absl::StatusCode::kResourceExhausted);
}

struct JsonSize {
  uint64_t nesting = 0;
  uint64_t values = 1;
};

// The parser has no limits of its own.
JsonSize MeasureJson(std::string_view text) {
  JsonSize size;
  int64_t depth = 0;
  int64_t deepest = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if (c == '[' || c == '{') deepest = std::max(deepest, ++depth);
    if (c == ']' || c == '}') --depth;
    if (c == '[' || c == '{' || c == ',') ++size.values;
  }
  size.nesting = deepest;
  return size;
}

}  // namespace

JsonTree Json::Parse(std::string_view text, const SceneLimits& limits) {
  CheckLimitOf("the scene ", text.size(), std::min(limits.json_bytes, JsonTree::kMaxBytes),
               "bytes of JSON");
  const JsonSize size = MeasureJson(text);
  CheckLimitOf("the JSON ", size.nesting, limits.nesting, "levels of nesting");
  CheckLimitOf("the JSON ", size.values, limits.json_values, "values");
  absl::StatusOr<JsonTree> tree = JsonTree::Parse(text);
  if (tree.ok()) return *std::move(tree);
  throw Error(absl::StrCat("the JSON is damaged or cut short: ", tree.status().message()),
              absl::StatusCode::kInvalidArgument);
}

std::string Json::place() const {
  std::string place = tree_->PlaceOf(index_).append(absent_steps_.data(), absent_steps_.size());
  if (place.starts_with('.')) place.erase(0, 1);
  return place;
}

std::string Json::Subject() const {
  const std::string subject = place();
  return subject.empty() ? "the scene " : subject + " ";
}

Json Json::Absent(std::initializer_list<std::string_view> step) const {
  Json absent = *this;
  absent.value_ = nullptr;
  for (const std::string_view part : step) {
    const size_t end = absent.absent_steps_.size();
    absent.absent_steps_.resize(end + part.size());
    part.copy(absent.absent_steps_.data() + end, part.size());
  }
  return absent;
}

Json Json::operator[](std::string_view key) const {
  if (!*this) return Absent({".", key});
  if (value_->kind != Kind::kObject) Fail("must be an object");
  const std::optional<uint32_t> member = tree_->Member(*value_, key);
  if (!member || (*tree_)[*member].kind == Kind::kNull) return Absent({".", key});
  return {*tree_, *member};
}

Json Json::operator[](size_t index) const {
  if (index >= size()) return Absent({"[", std::to_string(index), "]"});
  return {*tree_, static_cast<uint32_t>(value_->range.first + index)};
}

Json Json::Extra(std::string_view name) const {
  const Json extras = (*this)["extras"];
  return extras && extras.value_->kind == Kind::kObject ? extras[name] : extras.Absent({".", name});
}

size_t Json::size() const {
  if (!*this) return 0;
  if (value_->kind != Kind::kArray) Fail("must be an array");
  return value_->range.size;
}

bool Json::Bool(bool fallback) const {
  if (!*this) return fallback;
  if (value_->kind != Kind::kTrue && value_->kind != Kind::kFalse) Fail("must be true or false");
  return value_->kind == Kind::kTrue;
}

std::string_view Json::String(std::string_view fallback) const {
  if (!*this) return fallback;
  if (value_->kind != Kind::kString) Fail("must be a string");
  return tree_->String(*value_);
}

double Json::Number(double fallback) const {
  if (!*this) return fallback;
  if (value_->kind != Kind::kNumber) Fail("must be a number");
  const double number = value_->number;
  if (std::abs(number) > std::numeric_limits<float>::max()) Fail("is too large");
  return number;
}

float Json::Clamped(float fallback, float low, float high) const {
  return std::clamp(static_cast<float>(Number(fallback)), low, high);
}

uint64_t Json::Count() const {
  if (!*this) Fail("is missing");
  const double number = Number(0);
  if (number < 0 || number != std::floor(number)) Fail("must be a whole number, 0 or more");
  if (number >= 0x1p40) Fail("is too large");
  return static_cast<uint64_t>(number);
}

size_t Json::IndexInto(const Json& array) const {
  const uint64_t index = Count();
  if (index >= array.size()) {
    Fail(absl::StrCat("is ", index, ", out of range: ", array.place(), " has ", array.size()));
  }
  return index;
}

void Json::Fail(const std::string& what) const {
  throw Error(Subject() + what, absl::StatusCode::kInvalidArgument);
}

void Json::CheckLimit(uint64_t count, uint64_t limit, const char* unit) const {
  if (count > limit) CheckLimitOf(Subject(), count, limit, unit);
}

}  // namespace remora::gltf
