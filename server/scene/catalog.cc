#include "server/scene/catalog.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/scene/text.h"

namespace remora {
namespace {

constexpr size_t kMaxListedIds = 8;  // More would not fit a one-line message.

// The bits of a key that hold the number in a name. With fewer, FreshName would have to try the
// higher numbers one by one. With more, names would more often share a hash and skip numbers.
constexpr int kNumberBits = 24;
constexpr uint32_t kMaxNumber = (1u << kNumberBits) - 1;
constexpr size_t kMinNumberDigits = 3;

using OptionalKey = std::optional<uint64_t>;

uint64_t HashOf(std::string_view name) { return std::hash<std::string_view>()(name); }

uint32_t CarrierOf(const Node& node) { return node.parent; }
uint32_t CarrierOf(const Light& light) { return light.node; }
uint32_t CarrierOf(const Content&) { return 0; }

template <typename T>
OptionalKey IdKey(const T& item) {
  return item.id;
}

template <typename T>
OptionalKey NameKey(const T& item) {
  if (item.name.empty()) return std::nullopt;
  return HashOf(item.name) << 32 | item.id;
}

template <typename T>
OptionalKey CarrierKey(const T& item) {
  if (CarrierOf(item) == 0) return std::nullopt;
  return uint64_t{CarrierOf(item)} << 32 | item.id;
}

// Only for a name that FreshName could have spelt.
OptionalKey NumberKey(std::string_view name) {
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return std::nullopt;
  const std::string_view digits = name.substr(dot + 1);
  if (digits.size() < kMinNumberDigits || (digits.size() > kMinNumberDigits && digits[0] == '0')) {
    return std::nullopt;
  }
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size() || number > kMaxNumber) {
    return std::nullopt;
  }
  return HashOf(name.substr(0, dot)) << kNumberBits | number;
}

// Fills it in the order of its keys, which is quicker and leaves its pages full.
template <typename T>
SharedMap<uint64_t> IndexBy(OptionalKey (*key_of)(const T&), const SharedVector<T>& items) {
  std::vector<std::pair<uint64_t, uint64_t>> entries;
  entries.reserve(items.size());
  for (auto item = items.begin(); item != items.end(); ++item) {
    if (const OptionalKey key = key_of(*item)) entries.emplace_back(*key, item.key());
  }
  if (!std::ranges::is_sorted(entries)) std::ranges::sort(entries);
  SharedMap<uint64_t> index;
  for (const auto& [key, serial] : entries) index.Mutable(key) = serial;
  return index;
}

// The serial numbers under the keys with that high half, in order.
std::vector<uint64_t> Group(const SharedMap<uint64_t>& index, uint32_t high) {
  std::vector<uint64_t> serials;
  for (auto entry = index.LowerBound(uint64_t{high} << 32);
       entry != index.end() && entry.key() >> 32 == high; ++entry) {
    serials.push_back(*entry);
  }
  std::ranges::sort(serials);
  return serials;
}

}  // namespace

template <typename T>
Catalog<T>::Catalog(SharedVector<T> items)
    : items_(std::move(items)),
      next_serial_(items_.empty() ? 0 : items_.KeyAt(items_.size() - 1) + 1),
      by_id_(IndexBy(IdKey<T>, items_)),
      by_name_(IndexBy(NameKey<T>, items_)),
      by_carrier_(IndexBy(CarrierKey<T>, items_)) {
  for (const T& item : this->items()) {
    if (const OptionalKey key = NumberKey(item.name)) ++numbered_.Mutable(*key);
  }
}

template <typename T>
absl::StatusOr<uint64_t> Catalog<T>::Find(const char* kind, uint32_t id, const std::string& name,
                                          absl::FunctionRef<int(uint32_t)> rank) const {
  const uint64_t* serial = id != 0 ? SerialOf(id) : nullptr;
  if (serial != nullptr && (name.empty() || (*this)[*serial].name == name)) return *serial;
  if (name.empty()) {
    if (id != 0) return absl::NotFoundError(absl::StrCat("no ", kind, " has the id ", id));
    return absl::InvalidArgumentError(absl::StrCat("the ", kind, " needs an id or a name"));
  }
  std::vector<uint64_t> matches = Named(name);
  const auto rank_of = [&](uint64_t match) { return rank((*this)[match].id); };
  std::erase_if(matches, [&](uint64_t match) { return rank_of(match) < 0; });
  if (matches.size() > 1) {
    const int best = rank_of(std::ranges::min(matches, {}, rank_of));
    std::erase_if(matches, [&](uint64_t match) { return rank_of(match) != best; });
  }
  if (matches.size() == 1) return matches[0];
  if (matches.empty()) {
    std::vector<std::string_view> names;
    for (const T& item : items_) names.push_back(item.name);
    return absl::NotFoundError(absl::StrCat("no ", kind, " is named ", Quoted(name), "; ",
                                            SuggestNames(name, std::move(names))));
  }
  std::vector<uint32_t> listed;
  listed.reserve(matches.size());
  for (const uint64_t match : matches) listed.push_back((*this)[match].id);
  if constexpr (std::is_same_v<T, Light>) std::ranges::sort(listed);  // As a scene lists them.
  listed.resize(std::min(listed.size(), kMaxListedIds));
  const std::string ids = absl::StrJoin(listed, ", ");
  return absl::InvalidArgumentError(absl::StrCat(matches.size(), " ", kind, "s are named ",
                                                 Quoted(name), "; pick one by its id: ", ids,
                                                 matches.size() > kMaxListedIds ? ", ..." : ""));
}

template <typename T>
bool Catalog<T>::Has(const std::string& name) const {
  const auto hash = static_cast<uint32_t>(HashOf(name));
  for (auto entry = by_name_.LowerBound(uint64_t{hash} << 32);
       entry != by_name_.end() && entry.key() >> 32 == hash; ++entry) {
    if ((*this)[*entry].name == name) return true;
  }
  return false;
}

template <typename T>
std::vector<uint64_t> Catalog<T>::Named(const std::string& name) const {
  std::vector<uint64_t> serials = Group(by_name_, static_cast<uint32_t>(HashOf(name)));
  std::erase_if(serials, [&](uint64_t serial) { return (*this)[serial].name != name; });
  return serials;
}

template <typename T>
std::vector<uint64_t> Catalog<T>::CarriedBy(uint32_t node) const {
  return Group(by_carrier_, node);
}

template <typename T>
std::string Catalog<T>::FreshName(const std::string& name, uint32_t& number) const {
  if (name.empty()) return name;
  // Bisects for the end of the run of taken numbers, in which there are as many keys as numbers.
  const uint32_t first = std::min(number + 1, kMaxNumber);
  const uint64_t first_key = HashOf(name) << kNumberBits | first;
  const size_t below = numbered_.CountBelow(first_key);
  uint32_t taken = 0;
  for (uint32_t step = 1u << (kNumberBits - 1); step > 0; step /= 2) {
    const uint32_t run = taken + step;
    if (first + run > kMaxNumber || below + run > numbered_.size()) continue;
    if (numbered_.KeyAt(below + run - 1) == first_key + run - 1) taken = run;
  }
  for (number += taken;;) {
    std::string fresh = absl::StrCat(name, ".", absl::Dec(++number, absl::kZeroPad3));
    if (Named(fresh).empty()) return fresh;
  }
}

template <typename T>
uint64_t Catalog<T>::Add(T item) {
  const uint64_t serial = next_serial_++;
  by_id_.Mutable(item.id) = serial;
  if (const OptionalKey key = NameKey(item)) by_name_.Mutable(*key) = serial;
  if (const OptionalKey key = CarrierKey(item)) by_carrier_.Mutable(*key) = serial;
  if (const OptionalKey key = NumberKey(item.name)) ++numbered_.Mutable(*key);
  items_.Mutable(serial) = std::move(item);
  return serial;
}

template <typename T>
void Catalog<T>::Remove(uint64_t serial) {
  const T& item = (*this)[serial];
  by_id_.Erase(item.id);
  if (const OptionalKey key = NameKey(item)) by_name_.Erase(*key);
  if (const OptionalKey key = CarrierKey(item)) by_carrier_.Erase(*key);
  if (const OptionalKey key = NumberKey(item.name); key && --numbered_.Mutable(*key) == 0) {
    numbered_.Erase(*key);
  }
  items_.Erase(serial);
}

template class Catalog<Node>;
template class Catalog<Light>;
template class Catalog<Content>;

}  // namespace remora
