// What the files of the C API share.
#pragma once

#include <exception>
#include <new>
#include <string>

#include "remora/client.h"

struct RemoraClient {
  remora::Client client;
};

namespace remora::c_api {

// For remora_last_error on this thread.
void SetLastError(const std::string& message);

// Runs a call that returns a Status, and lets no exception into the caller's C.
template <typename Call>
RemoraCode Report(const Call& call) {
  Status status;
  try {
    status = call();
  } catch (const std::bad_alloc&) {
    status = {kRemoraResourceExhausted, "out of memory"};
  } catch (const std::exception& error) {
    status = {kRemoraInternal, error.what()};
  }
  if (!status.ok()) SetLastError(status.message());
  return status.code();
}

template <typename Handle, typename T>
Status HandOver(Result<T> made, Handle** handle) {
  if (!made.ok()) return made.status();
  *handle = new Handle{*std::move(made)};
  return {};
}

inline Status NullArgument(const std::string& name) {
  return {kRemoraInvalidArgument, "`" + name + "` is null"};
}

}  // namespace remora::c_api
