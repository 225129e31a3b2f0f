// Words the error for a file of the wrong kind: what it is, and what to do about it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"

namespace remora {

// The kinds of file that Remora takes.
enum class FileKind : uint8_t {
  kScene,
  kBuffer,
  kImage,
  kPanorama,
  kEdits,
  kCache,
  kPoints,
  kConfig,
  kTokens,
  kSecret,
  kPem,
};

// A file is judged by this many of its first bytes. Fewer miss what follows an exporter's comments
// or a workbook's first entries, and more find words by chance.
inline constexpr size_t kFileKindBytes = 4096;

// For a file that could not be read as `wanted`. If it is plainly something else, INVALID_ARGUMENT
// with "SUBJECT is a Git LFS pointer, not a glTF scene; ...", and if not, `otherwise`. The message
// quotes nothing from the file, which may hold secrets. An empty `subject` leaves it to the caller
// to begin the sentence.
absl::Status NameWrongKind(std::string_view subject, std::string_view file, FileKind wanted,
                           absl::Status otherwise = absl::OkStatus());

}  // namespace remora
