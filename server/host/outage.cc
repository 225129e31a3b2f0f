#include "server/host/outage.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace remora {

void Outage::Begin(const absl::Status& cause) {
  status_ = absl::ResourceExhaustedError(absl::StrCat(
      "the world is paused until there is memory for it, and keeps its edits: ", cause.message()));
  next_try_.reset();
  is_due_ = false;
}

bool Outage::Poll(absl::Time now) {
  if (status_.ok() || is_due_) return false;
  if (!next_try_) {
    next_try_ = now + wait_;
    wait_ = std::min(2 * wait_, kLongestWait);
  }
  return is_due_ = now >= *next_try_;
}

// They go through a file in memory, as the world may have none on disk.
absl::Status RestoreFromPublisher(Publisher& publisher, World& world) {
  CacheWriter cells({world.lattice(), "", ""});
  publisher.Save(cells);
  const int descriptor = memfd_create("remora-cells", MFD_CLOEXEC);
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  const std::string path = absl::StrCat("/proc/self/fd/", descriptor);
  if (!(std::ofstream(path, std::ios::binary) << cells.Serialize() << std::flush)) {
    return absl::ResourceExhaustedError("there is no room for a copy of the light");
  }
  const absl::StatusOr<std::unique_ptr<CacheReader>> file = CacheReader::Open(path);
  return file.ok() ? publisher.Restore(**file, world) : file.status();
}

}  // namespace remora
