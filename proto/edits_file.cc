#include "proto/edits_file.h"

#include <google/protobuf/util/json_util.h>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace remora {
namespace {

// Protocol Buffers names the field of a wrong value, but not the line of wrong syntax.
absl::Status NotAnEditsFile(std::string_view text, std::string cause) {
  try {
    const auto keep_nothing = [](int, auto, auto&) { return false; };
    [[maybe_unused]] const auto nothing = nlohmann::json::parse(text, keep_nothing);
  } catch (const nlohmann::json::exception& error) {
    // Leaves out the library's tag at the front, and the raw bytes that it quotes at the back.
    cause = error.what();
    cause = cause.substr(0, cause.find("; last read")).substr(cause.find("] ") + 2);
  }
  const std::string line = absl::StrReplaceAll(absl::Utf8SafeCEscape(cause.substr(0, 300)),
                                               {{"\\\"", "\""}, {"\\'", "'"}});
  return absl::InvalidArgumentError("not an edits file: " + line);
}

}  // namespace

absl::StatusOr<v1::EditBatch> ParseEditsFile(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const auto parse = [&](v1::EditsFile& file, bool ignore_unknown_fields) {
    google::protobuf::util::JsonParseOptions options;
    options.ignore_unknown_fields = ignore_unknown_fields;
    return google::protobuf::util::JsonStringToMessage({text.data(), text.size()}, &file, options);
  };
  // A misspelt field is an error, but a later version's fields are no reason to hide its number.
  v1::EditsFile file;
  const auto strict = parse(file, false);
  if (!strict.ok() && (!parse(file, true).ok() || file.version() <= kEditsFileVersion)) {
    return NotAnEditsFile(text, std::string(strict.message()));
  }
  if (file.version() == 0) return absl::InvalidArgumentError("\"version\": 1 is missing");
  if (file.version() > kEditsFileVersion) {
    return absl::UnimplementedError(absl::StrCat("it has version ", file.version(),
                                                 ", and this release reads ", kEditsFileVersion));
  }
  v1::EditBatch batch;
  batch.mutable_edits()->Swap(file.mutable_edits());
  return batch;
}

}  // namespace remora
