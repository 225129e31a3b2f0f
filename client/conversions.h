// Between the public API's plain types and those of Abseil, GLM and the messages.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>

#include "absl/status/statusor.h"
#include "remora/status.h"
#include "shaders/maths.h"

namespace remora {

inline Status ToPublic(const absl::Status& status) {
  return {static_cast<RemoraCode>(status.code()), std::string(status.message())};
}

inline absl::Status ToAbsl(const Status& status) {
  return {static_cast<absl::StatusCode>(status.code()), status.message()};
}

template <typename T>
absl::StatusOr<T> ToAbsl(Result<T> result) {
  if (!result.ok()) return ToAbsl(result.status());
  return *std::move(result);
}

// A caller's timeout, which may be negative, infinite or NaN.
inline std::chrono::milliseconds ToTimeout(double timeout_s) {
  constexpr double kYearS = 365 * 24 * 3600;
  return std::chrono::milliseconds(timeout_s > 0 ? std::llround(1000 * std::min(timeout_s, kYearS))
                                                 : 0);
}

inline vec3 ToGlm(RemoraFloat3 v) { return {v.x, v.y, v.z}; }
inline dvec3 ToGlm(RemoraDouble3 v) { return {v.x, v.y, v.z}; }
inline RemoraFloat3 ToPublic(vec3 v) { return {v.x, v.y, v.z}; }
inline RemoraDouble3 ToPublic(dvec3 v) { return {v.x, v.y, v.z}; }

// These set a message's fields from anything that has an x, a y and a z.
template <typename Vector, typename Message>
void SetXyz(const Vector& v, Message* out) {
  out->set_x(v.x);
  out->set_y(v.y);
  out->set_z(v.z);
}

template <typename Vector, typename Message>
void SetRgb(const Vector& color, Message* out) {
  out->set_r(static_cast<float>(color.x));
  out->set_g(static_cast<float>(color.y));
  out->set_b(static_cast<float>(color.z));
}

// The unit vector along `v`, however long or short that is. Zero if it has no direction.
inline vec3 Direction(dvec3 v) {
  if (any(isnan(v)) || any(isinf(v))) return vec3(0);
  const double longest = std::max({std::abs(v.x), std::abs(v.y), std::abs(v.z)});
  return longest > 0 ? vec3(normalize(v / longest)) : vec3(0);
}

}  // namespace remora
