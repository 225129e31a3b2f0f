#ifndef _WIN32

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "proto/files/system_files.h"

namespace remora {
namespace {

bool WriteToDisk(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return fsync(descriptor) == 0;
}

}  // namespace

std::filesystem::path PathFromUtf8(const std::string& text) { return text; }

std::string PathToUtf8(const std::filesystem::path& path) { return path.string(); }

int OpenToRead(const std::filesystem::path& path) {
  return open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

void CloseFile(int descriptor) { close(descriptor); }

std::optional<uint64_t> RegularFileBytes(int descriptor) {
  struct stat facts {};
  if (fstat(descriptor, &facts) != 0 || !S_ISREG(facts.st_mode)) return std::nullopt;
  return facts.st_size;
}

int64_t ReadAt(int descriptor, uint64_t offset, void* bytes, size_t count) {
  return pread(descriptor, bytes, count, static_cast<off_t>(offset));
}

bool ReplaceFileByDraft(const std::filesystem::path& target, const std::filesystem::path& draft,
                        std::string_view bytes) {
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) return false;
  if (struct stat old{}; stat(target.c_str(), &old) == 0) fchmod(file, old.st_mode & 0777);
  const bool replaced = WriteToDisk(file, bytes) && rename(draft.c_str(), target.c_str()) == 0;
  const int cause = errno;
  close(file);
  if (!replaced) {
    unlink(draft.c_str());
    errno = cause;
    return false;
  }
  // The new name outlives a power cut only once its folder is on the disk too.
  if (const int folder = OpenToRead(target.parent_path()); folder >= 0) {
    fsync(folder);
    close(folder);
  }
  return true;
}

}  // namespace remora

#endif
