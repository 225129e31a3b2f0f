// What differs between POSIX and Windows about files. A call that fails sets `errno` on both.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace remora {

// The API's paths and all messages are UTF-8, whatever the code page of a Windows program is.
std::filesystem::path PathFromUtf8(const std::string& text);
std::string PathToUtf8(const std::filesystem::path& path);

// Gives a descriptor, or -1. It never waits for a pipe's writer, and no child inherits the file.
int OpenToRead(const std::filesystem::path& path);
void CloseFile(int descriptor);

// Nothing for a folder, a pipe or a device.
std::optional<uint64_t> RegularFileBytes(int descriptor);

// Gives the number of bytes read, which is zero at the end, or -1. Thread-safe.
int64_t ReadAt(int descriptor, uint64_t offset, void* bytes, size_t count);

// Writes the new file `draft` through to the disk, and renames it to `target`. If that fails, the
// target is as it was and no draft is left.
bool ReplaceFileByDraft(const std::filesystem::path& target, const std::filesystem::path& draft,
                        std::string_view bytes);

}  // namespace remora
