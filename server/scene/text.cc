#include "server/scene/text.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace remora {
namespace {

// How many letters must be added, dropped or changed to turn one string into the other.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t change = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({change, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string Folded(std::string_view name) {
  return absl::AsciiStrToLower(std::string(name.substr(0, 48)));
}

}  // namespace

std::string Quoted(std::string_view text) {
  size_t length = std::min<size_t>(text.size(), 160);
  while (length > 0 && length < text.size() && (text[length] & 0xc0) == 0x80) --length;
  return absl::StrCat("\"", absl::Utf8SafeCEscape(std::string(text.substr(0, length))),
                      length < text.size() ? "...\"" : "\"");
}

std::string SuggestNames(std::string_view wanted, std::vector<std::string_view> names) {
  std::erase(names, "");
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  if (names.empty()) return "the scene has none with a name";

  const std::string folded = Folded(wanted);
  std::vector<std::pair<size_t, std::string_view>> ranked;
  for (const std::string_view name : names) {
    const std::string other = Folded(name);
    size_t distance = EditDistance(folded, other);
    if (other.find(folded) != std::string::npos) distance = std::min<size_t>(distance, 1);
    ranked.emplace_back(distance, name);
  }
  std::sort(ranked.begin(), ranked.end());

  const size_t near = 2 + folded.size() / 5;
  const bool any_near = ranked[0].first <= near;
  std::string list;
  size_t listed = 0;
  for (const auto& [distance, name] : ranked) {
    if (listed == 5 || (any_near && distance > near)) break;
    absl::StrAppend(&list, listed++ == 0 ? "" : ", ", Quoted(name));
  }
  if (any_near) return absl::StrCat("did you mean ", list, "?");
  if (listed < names.size()) absl::StrAppend(&list, " and ", names.size() - listed, " more");
  return absl::StrCat("the scene has ", list);
}

}  // namespace remora
