#include "server/scene/gltf/json_tree.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"

namespace remora::gltf {
namespace {

// How much of the parser's complaint is passed on. It can quote a whole token, of any length.
constexpr size_t kMaxComplaintBytes = 200;

}  // namespace

// Takes the parser's events. Values wait on a stack until their container closes.
class JsonTree::Builder final : public nlohmann::json::json_sax_t {
 public:
  bool null() override { return Add(Kind::kNull, Range{}); }
  bool boolean(bool value) override { return Add(value ? Kind::kTrue : Kind::kFalse, Range{}); }
  bool number_integer(int64_t value) override { return Add(static_cast<double>(value)); }
  bool number_unsigned(uint64_t value) override { return Add(static_cast<double>(value)); }
  bool number_float(double value, const std::string&) override { return Add(value); }
  bool binary(binary_t&) override { return false; }  // Text has none.
  bool start_object(size_t) override { return Open(Kind::kObject); }
  bool start_array(size_t) override { return Open(Kind::kArray); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }

  bool string(std::string& value) override {
    const Range range{static_cast<uint32_t>(tree_.strings_.size()),
                      static_cast<uint32_t>(value.size())};
    tree_.strings_ += value;
    return Add(Kind::kString, range);
  }

  bool key(std::string& key) override {
    const auto [entry, is_new] = tree_.key_numbers_.try_emplace(key, tree_.keys_.size());
    if (is_new) tree_.keys_.push_back(key);
    key_ = entry->second;
    return true;
  }

  // Leaves out the library's tag at the front, and the raw bytes that it quotes at the back.
  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) override {
    std::string_view why = error.what();
    why.remove_prefix(why.find("] ") + 2);
    complaint_ = why.substr(0, std::min(why.find("; last read"), kMaxComplaintBytes));
    return false;
  }

  absl::StatusOr<JsonTree> Build(std::string_view text) && {
    if (!nlohmann::json::sax_parse(text, this)) return absl::InvalidArgumentError(complaint_);
    Store(waiting_.back());
    return std::move(tree_);
  }

 private:
  bool Add(Kind kind, Range range) {
    Value& value = waiting_.emplace_back();
    value.kind = kind;
    value.key = key_;
    value.range = range;
    return true;
  }

  bool Add(double number) {
    Add(Kind::kNumber, Range{});
    waiting_.back().number = number;
    return true;
  }

  bool Open(Kind kind) {
    open_.push_back(waiting_.size());
    return Add(kind, Range{});
  }

  bool Close() {
    const auto container = waiting_.begin() + static_cast<ptrdiff_t>(open_.back());
    open_.pop_back();
    const auto first = container + 1;
    const auto by_key = [](const Value& a, const Value& b) { return a.key < b.key; };
    if (container->kind == Kind::kObject && !std::is_sorted(first, waiting_.end(), by_key)) {
      std::stable_sort(first, waiting_.end(), by_key);
    }
    container->range = {static_cast<uint32_t>(tree_.values_.size()),
                        static_cast<uint32_t>(waiting_.end() - first)};
    std::for_each(first, waiting_.end(), [&](const Value& value) { Store(value); });
    waiting_.erase(first, waiting_.end());
    return true;
  }

  void Store(const Value& value) {
    if (value.kind == Kind::kArray || value.kind == Kind::kObject) {
      for (uint32_t i = 0; i < value.range.size; ++i) {
        tree_.values_[value.range.first + i].parent = tree_.values_.size();
      }
    }
    tree_.values_.push_back(value);
  }

  JsonTree tree_;
  std::vector<Value> waiting_;
  std::vector<size_t> open_;  // The containers that have not closed, as indices into `waiting_`.
  uint32_t key_ = 0;
  std::string complaint_;
};

absl::StatusOr<JsonTree> JsonTree::Parse(std::string_view text) { return Builder().Build(text); }

std::optional<uint32_t> JsonTree::Member(const Value& object, std::string_view key) const {
  const auto number = key_numbers_.find(absl::string_view(key.data(), key.size()));
  if (number == key_numbers_.end()) return std::nullopt;
  const auto first = values_.begin() + object.range.first;
  const auto after = std::partition_point(first, first + object.range.size,
                                          [&](const Value& v) { return v.key <= number->second; });
  if (after == first || (after - 1)->key != number->second) return std::nullopt;
  return after - 1 - values_.begin();
}

std::string JsonTree::PlaceOf(uint32_t index) const {
  if (index == root()) return "";
  const Value& value = values_[index];
  const Value& parent = values_[value.parent];
  const std::string above = PlaceOf(value.parent);
  if (parent.kind == Kind::kArray) return absl::StrCat(above, "[", index - parent.range.first, "]");
  return absl::StrCat(above, above.empty() ? "" : ".", keys_[value.key]);
}

}  // namespace remora::gltf
