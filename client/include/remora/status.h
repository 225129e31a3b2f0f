// How the C++ API reports errors. It throws nothing of its own.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "remora/types.h"

namespace remora {

class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(RemoraCode code, std::string message) : code_(code), message_(std::move(message)) {}

  [[nodiscard]] bool ok() const { return code_ == kRemoraOk; }
  [[nodiscard]] RemoraCode code() const { return code_; }
  // One line that names the cause.
  [[nodiscard]] const std::string& message() const { return message_; }

 private:
  RemoraCode code_ = kRemoraOk;
  std::string message_;
};

// A value, or the error that prevented it. Check ok() before taking the value.
template <typename T>
class [[nodiscard]] Result {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Result(T value) : value_(std::move(value)) {}
  Result(Status error) : status_(std::move(error)) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] bool ok() const { return value_.has_value(); }
  [[nodiscard]] const Status& status() const { return status_; }

  T& operator*() & { return *value_; }
  const T& operator*() const& { return *value_; }
  T&& operator*() && { return *std::move(value_); }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }

 private:
  Status status_;
  std::optional<T> value_;
};

}  // namespace remora
