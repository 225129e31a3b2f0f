#include "server/web/page.h"

#include <array>
#include <cerrno>
#include <fstream>
#include <string_view>
#include <utility>

#define ZLIB_CONST
#include <zlib.h>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "proto/digest/digest.h"

namespace remora {
namespace {

// Lower limits would refuse a page that has pictures; under higher ones, a folder that was named by
// mistake fills the memory and delays the start.
constexpr size_t kMaxPageMib = 64;
constexpr size_t kMaxPageEntries = 4096;

constexpr size_t kPageHashBytes = 12;

std::string ContentType(const std::filesystem::path& file) {
  static constexpr auto kTypes = std::to_array<std::pair<std::string_view, const char*>>({
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".mjs", "text/javascript; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".txt", "text/plain; charset=utf-8"},
      {".json", "application/json"},
      {".map", "application/json"},
      {".webmanifest", "application/manifest+json"},
      {".wasm", "application/wasm"},
      {".svg", "image/svg+xml"},
      {".png", "image/png"},
      {".jpg", "image/jpeg"},
      {".webp", "image/webp"},
      {".ico", "image/x-icon"},
      {".woff2", "font/woff2"},
  });
  const std::string ending = absl::AsciiStrToLower(file.extension().string());
  for (const auto& [known, type] : kTypes) {
    if (ending == known) return type;
  }
  return "application/octet-stream";
}

// Empty unless it is smaller.
std::string Gzip(const std::string& bytes) {
  constexpr int kGzipWindow = MAX_WBITS + 16;  // zlib's way to ask for gzip's header.
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    return "";
  }
  std::string packed(bytes.size(), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_in = stream.avail_out = bytes.size();
  const bool fits = deflate(&stream, Z_FINISH) == Z_STREAM_END;
  deflateEnd(&stream);
  return packed.substr(0, fits ? stream.total_out : 0);
}

absl::StatusOr<PageFile> ReadPageFile(const std::filesystem::path& path, size_t size) {
  std::string bytes(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(bytes.data(), static_cast<std::streamsize>(size))) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot read ", path.string(), ": ", std::generic_category().message(errno)));
  }
  return PageFile{ContentType(path),
                  absl::BytesToHexString(Sha256(bytes).substr(0, kPageHashBytes)), bytes,
                  Gzip(bytes)};
}

// Throws what std::filesystem throws.
absl::StatusOr<Page> ReadPageFiles(const std::filesystem::path& folder) {
  Page page;
  size_t bytes = 0;
  size_t entries = 0;
  for (std::filesystem::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
      continue;
    }
    const size_t size = entry->is_regular_file() ? entry->file_size() : 0;
    bytes += size;
    if (++entries > kMaxPageEntries || bytes > kMaxPageMib << 20) {
      return absl::OutOfRangeError(absl::StrCat(folder.string(), " is too large for a page: over ",
                                                kMaxPageMib, " MiB or ", kMaxPageEntries,
                                                " files"));
    }
    if (!entry->is_regular_file()) continue;
    absl::StatusOr<PageFile> file = ReadPageFile(entry->path(), size);
    if (!file.ok()) return file.status();
    page[entry->path().lexically_relative(folder).string()] = *std::move(file);
  }
  return page;
}

}  // namespace

std::filesystem::path DefaultPageFolder() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() /
         "share/remora/web";
}

absl::StatusOr<Page> ReadPage(const std::filesystem::path& folder) {
  try {
    if (!std::filesystem::is_regular_file(folder / kPageIndex)) {
      return absl::NotFoundError((folder / kPageIndex).string() + " is missing");
    }
    return ReadPageFiles(folder);
  } catch (const std::filesystem::filesystem_error& error) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot read the page in ", folder.string(), ": ", error.code().message()));
  }
}

}  // namespace remora
