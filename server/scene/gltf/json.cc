#include "server/scene/gltf/json.h"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"

namespace remora::gltf {
namespace {

// How much of the parser's complaint is passed on. It can quote a whole token, of any length.
constexpr size_t kMaxComplaintBytes = 200;

// The parser has no limit of its own, and each open bracket costs it a hundred bytes.
uint64_t JsonNesting(std::string_view text) {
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
  }
  return deepest;
}

}  // namespace

Json::Tree Json::Parse(std::string_view text, uint64_t max_nesting) {
  const Json whole(nullptr, "the JSON");
  whole.CheckLimit(JsonNesting(text), max_nesting, "levels of nesting");
  try {
    return std::make_shared<nlohmann::json>(nlohmann::json::parse(text));
  } catch (const nlohmann::json::exception& error) {
    // Leaves out the library's tag at the front, and the raw bytes that it quotes at the back.
    std::string_view why = error.what();
    why.remove_prefix(why.find("] ") + 2);
    why = why.substr(0, std::min<size_t>(why.find("; last read"), kMaxComplaintBytes));
    whole.Fail("is damaged or cut short: " + std::string(why));
  }
}

Json Json::operator[](std::string_view key) const {
  std::string place = place_.empty() ? std::string(key) : (place_ + '.').append(key);
  if (!*this) return {nullptr, std::move(place)};
  if (!value_->is_object()) Fail("must be an object");
  const auto member = value_->find(key);
  return {member == value_->end() || member->is_null() ? nullptr : &*member, std::move(place)};
}

Json Json::operator[](size_t index) const {
  return {index < size() ? &(*value_)[index] : nullptr, absl::StrCat(place_, "[", index, "]")};
}

size_t Json::size() const {
  if (!*this) return 0;
  if (!value_->is_array()) Fail("must be an array");
  return value_->size();
}

bool Json::Bool(bool fallback) const {
  if (!*this) return fallback;
  if (!value_->is_boolean()) Fail("must be true or false");
  return value_->get<bool>();
}

std::string_view Json::String(std::string_view fallback) const {
  if (!*this) return fallback;
  if (!value_->is_string()) Fail("must be a string");
  return value_->get_ref<const std::string&>();
}

double Json::Number(double fallback) const {
  if (!*this) return fallback;
  if (!value_->is_number()) Fail("must be a number");
  const auto number = value_->get<double>();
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
    Fail(absl::StrCat("is ", index, ", out of range: ", array.place_, " has ", array.size()));
  }
  return index;
}

void Json::Fail(const std::string& what) const {
  throw Error(Subject() + what, absl::StatusCode::kInvalidArgument);
}

void Json::CheckLimit(uint64_t count, uint64_t limit, const std::string& unit) const {
  if (count <= limit) return;
  throw Error(absl::StrCat(Subject(), "comes to ", count, " ", unit, "; the limit is ", limit),
              absl::StatusCode::kResourceExhausted);
}

}  // namespace remora::gltf
