// The nodes, lights or materials of a scene while a batch of edits works on them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "server/scene/text.h"

namespace remora {

// Finds things by id or name, and adds and removes them, without a search. `T` has an `id` and a
// `name`. A pointer lasts until the next Add.
template <typename T>
class Catalog {
 public:
  Catalog(const char* kind, std::vector<T> items) : kind_(kind), items_(std::move(items)) {
    by_id_.reserve(items_.size());
    for (size_t i = 0; i < items_.size(); ++i) by_id_[items_[i].id] = i;
  }

  [[nodiscard]] size_t size() const { return by_id_.size(); }

  T* ById(uint32_t id) {
    const auto entry = by_id_.find(id);
    return entry == by_id_.end() ? nullptr : &items_[entry->second];
  }

  // The rules are those of Target in edit.proto.
  absl::StatusOr<T*> Find(uint32_t id, const std::string& name) {
    if (T* item = ById(id); id != 0 && item != nullptr && (name.empty() || item->name == name)) {
      return item;
    }
    if (name.empty()) {
      if (id != 0) return absl::NotFoundError(absl::StrCat("no ", kind_, " has the id ", id));
      return absl::InvalidArgumentError(absl::StrCat("the ", kind_, " needs an id or a name"));
    }
    const std::vector<size_t>& matches = Named(name);
    if (matches.size() == 1) return &items_[matches[0]];
    return matches.empty() ? Unknown(name) : Ambiguous(name, matches);
  }

  // `name` with a number, as in "Chair.001", that nothing has yet.
  std::string FreshName(const std::string& name) {
    if (name.empty()) return name;
    for (int& number = last_numbers_[name];;) {
      std::string fresh = absl::StrCat(name, ".", absl::Dec(++number, absl::kZeroPad3));
      if (Named(fresh).empty()) return fresh;
    }
  }

  void Add(T item) {
    by_id_[item.id] = items_.size();
    items_.push_back(std::move(item));
  }

  void Remove(uint32_t id) { by_id_.erase(id); }

  template <typename Visit>
  void ForEach(const Visit& visit) {
    for (size_t i = 0; i < items_.size(); ++i) {
      if (Alive(i)) visit(items_[i]);
    }
  }

  // What is left, in its order. It ends the catalog's use.
  std::vector<T> Take() {
    std::vector<T> left;
    left.reserve(size());
    ForEach([&](T& item) { left.push_back(std::move(item)); });
    return left;
  }

 private:
  bool Alive(size_t index) { return ById(items_[index].id) == &items_[index]; }

  // Names are indexed late, as a game that edits by id never needs them.
  const std::vector<size_t>& Named(const std::string& name) {
    for (; named_ < items_.size(); ++named_) by_name_[items_[named_].name].push_back(named_);
    std::vector<size_t>& matches = by_name_[name];
    std::erase_if(matches, [&](size_t index) { return !Alive(index); });
    return matches;
  }

  absl::Status Unknown(const std::string& name) {
    std::vector<std::string_view> names;
    for (const auto& [id, index] : by_id_) names.push_back(items_[index].name);
    return absl::NotFoundError(
        absl::StrCat("no ", kind_, " is named ", Quoted(name), "; ", SuggestNames(name, names)));
  }

  absl::Status Ambiguous(const std::string& name, const std::vector<size_t>& matches) {
    constexpr size_t kMaxListedIds = 8;  // More would not fit a one-line message.
    std::string ids;
    for (size_t i = 0; i < std::min<size_t>(matches.size(), kMaxListedIds); ++i) {
      absl::StrAppend(&ids, i == 0 ? "" : ", ", items_[matches[i]].id);
    }
    return absl::InvalidArgumentError(absl::StrCat(matches.size(), " ", kind_, "s are named ",
                                                   Quoted(name), "; pick one by its id: ", ids,
                                                   matches.size() > kMaxListedIds ? ", ..." : ""));
  }

  const char* kind_;
  std::vector<T> items_;  // Removed ones too.
  absl::flat_hash_map<uint32_t, size_t> by_id_;
  absl::flat_hash_map<std::string, std::vector<size_t>> by_name_;
  size_t named_ = 0;  // How many of the items `by_name_` covers.
  absl::flat_hash_map<std::string, int> last_numbers_;
};

}  // namespace remora
