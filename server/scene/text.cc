#include "server/scene/text.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace remora {
namespace {

// How much of a text a message quotes. Less cuts ordinary paths short, and more buries the message.
constexpr size_t kMaxQuotedBytes = 160;

// Names are compared by this many of their first bytes, at a cost that grows with its square.
constexpr size_t kComparedNameBytes = 48;
// A name is a near match within this many typos, and one more for each kBytesPerTypo of its length.
// A looser match suggests unrelated names, and a stricter one misses two swapped letters.
constexpr size_t kNearMatchTypos = 2;
constexpr size_t kBytesPerTypo = 5;
// More names would not fit a one-line message.
constexpr size_t kMaxSuggestedNames = 5;

// How many letters must be added, dropped or changed to turn one string into the other. Both are
// folded.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::array<uint8_t, kComparedNameBytes + 1> row{};
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    int diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const int change = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({change, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row[b.size()];
}

std::string Folded(std::string_view name) {
  return absl::AsciiStrToLower(std::string(name.substr(0, kComparedNameBytes)));
}

}  // namespace

std::string Quoted(std::string_view text) {
  size_t length = std::min<size_t>(text.size(), kMaxQuotedBytes);
  while (length > 0 && length < text.size() && (text[length] & 0xc0) == 0x80) --length;
  return absl::StrCat("\"", absl::Utf8SafeCEscape(std::string(text.substr(0, length))),
                      length < text.size() ? "...\"" : "\"");
}

std::string SuggestNames(std::string_view wanted, std::vector<std::string_view> names) {
  absl::flat_hash_set<std::string_view> seen(names.size());
  std::erase_if(names,
                [&](std::string_view name) { return name.empty() || !seen.insert(name).second; });
  if (names.empty()) return "the scene has none with a name";

  const std::string folded = Folded(wanted);
  std::set<std::pair<size_t, std::string_view>> ranked;  // The nearest few.
  for (const std::string_view name : names) {
    const std::string other = Folded(name);
    size_t distance = EditDistance(folded, other);
    if (other.find(folded) != std::string::npos) distance = std::min<size_t>(distance, 1);
    if (ranked.size() == kMaxSuggestedNames && *ranked.rbegin() < std::pair(distance, name))
      continue;
    ranked.emplace(distance, name);
    if (ranked.size() > kMaxSuggestedNames) ranked.erase(std::prev(ranked.end()));
  }

  const size_t near = kNearMatchTypos + folded.size() / kBytesPerTypo;
  const bool any_near = ranked.begin()->first <= near;
  std::string list;
  size_t listed = 0;
  for (const auto& [distance, name] : ranked) {
    if (any_near && distance > near) break;
    absl::StrAppend(&list, listed++ == 0 ? "" : ", ", Quoted(name));
  }
  if (any_near) return absl::StrCat("did you mean ", list, "?");
  if (listed < names.size()) absl::StrAppend(&list, " and ", names.size() - listed, " more");
  return absl::StrCat("the scene has ", list);
}

}  // namespace remora
