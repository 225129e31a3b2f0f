#include "proto/files/edits_file.h"

#include <set>
#include <string>
#include <vector>

#include <google/protobuf/util/json_util.h>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "proto/wording/wrong_kind.h"

namespace remora {
namespace {

// Protocol Buffers names the field of a wrong value, but not the line of wrong syntax, and lets the
// last of two equal keys win. Empty if the text has neither fault.
std::string FaultOfJson(std::string_view text) {
  using Event = nlohmann::json::parse_event_t;
  std::vector<std::set<std::string>> keys;  // Of the open objects.
  std::string fault;
  const auto watch = [&](int /*depth*/, Event event, const nlohmann::json& value) {
    if (event == Event::object_start) keys.emplace_back();
    if (event == Event::object_end) keys.pop_back();
    if (event == Event::key && !keys.back().insert(value).second) {
      fault = "one object has " + value.dump() + " twice";
    }
    return event != Event::object_end && event != Event::value;  // Nothing is kept.
  };
  try {
    [[maybe_unused]] const auto nothing = nlohmann::json::parse(text, watch);
  } catch (const nlohmann::json::exception& error) {
    // Leaves out the library's tag at the front, and the raw bytes that it quotes at the back.
    fault = error.what();
    return fault.substr(0, fault.find("; last read")).substr(fault.find("] ") + 2);
  }
  return fault;
}

absl::Status NotAnEditsFile(const std::string& cause) {
  const std::string line = absl::StrReplaceAll(absl::Utf8SafeCEscape(cause.substr(0, 300)),
                                               {{"\\\"", "\""}, {"\\'", "'"}});
  return absl::InvalidArgumentError("not an edits file: " + line);
}

}  // namespace

absl::StatusOr<v1::EditsFile> ParseEditsFile(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const auto parse = [&](v1::EditsFile& file, bool ignore_unknown_fields) {
    google::protobuf::util::JsonParseOptions options;
    options.ignore_unknown_fields = ignore_unknown_fields;
    return google::protobuf::util::JsonStringToMessage({text.data(), text.size()}, &file, options);
  };
  // A misspelt field is an error, but a later version's fields are no reason to hide its number.
  v1::EditsFile file;
  const std::string fault = FaultOfJson(text);
  const auto strict = parse(file, false);
  if (!strict.ok() && (!parse(file, true).ok() || file.version() <= kEditsFileVersion)) {
    return NameWrongKind("it", text, FileKind::kEdits,
                         NotAnEditsFile(fault.empty() ? std::string(strict.message()) : fault));
  }
  if (fault.ends_with(" twice")) return NotAnEditsFile(fault);
  if (file.version() == 0) return absl::InvalidArgumentError("\"version\": 1 is missing");
  if (file.version() > kEditsFileVersion) {
    return absl::UnimplementedError(absl::StrCat("it has version ", file.version(),
                                                 ", and this release reads ", kEditsFileVersion));
  }
  return file;
}

}  // namespace remora
