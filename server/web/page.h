// The page's files, in memory. So no request touches the disk, or can name anything outside them.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "absl/status/statusor.h"

namespace remora {

struct PageFile {
  std::string type;  // For Content-Type.
  std::string hash;  // Of `bytes`, in letters and digits.
  std::string bytes;
  std::string gzipped;  // Empty unless it is smaller.
};

// By their paths within the folder, such as "index.html".
using Page = std::map<std::string, PageFile>;

inline constexpr char kPageIndex[] = "index.html";

// share/remora/web, beside the folder of the running program.
std::filesystem::path DefaultPageFolder();

// All the files in a folder and below it, but for hidden ones. NOT_FOUND if it has no index.html.
absl::StatusOr<Page> ReadPage(const std::filesystem::path& folder);

}  // namespace remora
