#include "server/memory/out_of_memory.h"

#include <new>
#include <stdexcept>
#include <system_error>

#include "absl/strings/match.h"

namespace remora {
namespace {

// They are made at the start, as there may be no memory for a message when it is needed.
const absl::Status kNoMemory = absl::ResourceExhaustedError(
    "the server ran out of memory; a lower --memory refuses such work before it begins");
const absl::Status kNoThread = absl::ResourceExhaustedError(
    "the server could not start a thread: it is out of memory, or at its limit of threads");

}  // namespace

absl::Status OutOfMemoryStatus() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return kNoMemory;
  } catch (const std::length_error&) {
    return kNoMemory;
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again) throw;
    return kNoThread;
  } catch (const std::runtime_error& error) {
    if (!absl::StartsWith(error.what(), "pthread_create")) throw;  // oneTBB has no type for it.
    return kNoThread;
  }
}

}  // namespace remora
