#ifdef _WIN32

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "proto/files/system_files.h"

namespace remora {
namespace {

// Windows counts the bytes of one read or write in 32 bits.
constexpr size_t kMostBytesPerCall = size_t{1} << 30;

void SetErrnoFromWindows() {
  const std::error_condition cause =
      std::system_category().default_error_condition(static_cast<int>(GetLastError()));
  errno = cause.category() == std::generic_category() ? cause.value() : EIO;
}

HANDLE HandleOf(int descriptor) { return reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)); }

bool WriteToDisk(HANDLE file, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto most = static_cast<DWORD>(std::min(bytes.size(), kMostBytesPerCall));
    DWORD count = 0;
    if (WriteFile(file, bytes.data(), most, &count, nullptr) == 0) return false;
    bytes.remove_prefix(count);
  }
  return FlushFileBuffers(file) != 0;
}

}  // namespace

// Both put U+FFFD for what is not Unicode, where the standard library would throw.
std::filesystem::path PathFromUtf8(const std::string& text) {
  const int size = static_cast<int>(text.size());
  std::wstring wide(text.size(), 0);
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

std::string PathToUtf8(const std::filesystem::path& path) {
  const std::wstring& wide = path.native();
  std::string text(3 * wide.size(), 0);
  text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(wide.size()),
                                  text.data(), static_cast<int>(text.size()), nullptr, nullptr));
  return text;
}

int OpenToRead(const std::filesystem::path& path) {
  // As under POSIX, a folder opens too, and others may rename or delete the open file.
  HANDLE file = CreateFileW(path.c_str(), GENERIC_READ,
                            FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                            OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  if (file == INVALID_HANDLE_VALUE) {
    SetErrnoFromWindows();
    return -1;
  }
  const int descriptor =
      _open_osfhandle(reinterpret_cast<intptr_t>(file), _O_RDONLY | _O_NOINHERIT);
  if (descriptor < 0) CloseHandle(file);
  return descriptor;
}

void CloseFile(int descriptor) { _close(descriptor); }

std::optional<uint64_t> RegularFileBytes(int descriptor) {
  HANDLE file = HandleOf(descriptor);
  BY_HANDLE_FILE_INFORMATION facts{};
  if (GetFileType(file) != FILE_TYPE_DISK || GetFileInformationByHandle(file, &facts) == 0 ||
      (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) {
    return std::nullopt;
  }
  return uint64_t{facts.nFileSizeHigh} << 32 | facts.nFileSizeLow;
}

int64_t ReadAt(int descriptor, uint64_t offset, void* bytes, size_t count) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  const auto most = static_cast<DWORD>(std::min(count, kMostBytesPerCall));
  DWORD done = 0;
  if (ReadFile(HandleOf(descriptor), bytes, most, &done, &place) != 0) return done;
  if (GetLastError() == ERROR_HANDLE_EOF) return 0;
  SetErrnoFromWindows();
  return -1;
}

bool ReplaceFileByDraft(const std::filesystem::path& target, const std::filesystem::path& draft,
                        std::string_view bytes) {
  HANDLE file = CreateFileW(draft.c_str(), GENERIC_WRITE, FILE_SHARE_DELETE, nullptr, CREATE_NEW,
                            FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file == INVALID_HANDLE_VALUE) {
    SetErrnoFromWindows();
    return false;
  }
  const bool replaced = WriteToDisk(file, bytes) &&
                        MoveFileExW(draft.c_str(), target.c_str(),
                                    MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) != 0;
  if (!replaced) SetErrnoFromWindows();
  CloseHandle(file);
  if (!replaced) DeleteFileW(draft.c_str());
  return replaced;
}

}  // namespace remora

#endif
