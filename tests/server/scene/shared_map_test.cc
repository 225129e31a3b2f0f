#include "server/scene/shared_map.h"

#include <gtest/gtest.h>

#include <map>
#include <optional>
#include <random>
#include <thread>
#include <tuple>

namespace remora::test {
namespace {

// Large, so that a few hundred make a deep tree.
struct Counted {
  static inline std::atomic<int> comparisons = 0;

  bool operator==(const Counted& other) const {
    ++comparisons;
    return value == other.value;
  }

  int value = 0;
  std::array<char, 400> padding{};
};

using Map = SharedMap<Counted>;
using Model = std::map<uint64_t, int>;
using Change = std::tuple<uint64_t, std::optional<int>, std::optional<int>>;

Model Content(const Map& map) {
  Model content;
  for (auto entry = map.begin(); entry != map.end(); ++entry) {
    EXPECT_TRUE(content.empty() || content.rbegin()->first < entry.key());
    content[entry.key()] = entry->value;
  }
  return content;
}

std::vector<Change> Changes(const Map& from, const Map& to) {
  const auto value = [](const Counted* c) { return c ? std::optional(c->value) : std::nullopt; };
  std::vector<Change> changes;
  ForEachDifference(from, to, [&](uint64_t key, const Counted* before, const Counted* after) {
    changes.emplace_back(key, value(before), value(after));
  });
  return changes;
}

std::vector<Change> Changes(const Model& from, const Model& to) {
  std::map<uint64_t, std::pair<std::optional<int>, std::optional<int>>> both;
  for (const auto& [key, value] : from) both[key].first = value;
  for (const auto& [key, value] : to) both[key].second = value;
  std::vector<Change> changes;
  for (const auto& [key, values] : both) {
    if (values.first != values.second) changes.emplace_back(key, values.first, values.second);
  }
  return changes;
}

void ExpectSameLookUps(const Map& map, const Model& model, uint64_t key) {
  const auto next = model.lower_bound(key);
  const size_t position = std::distance(model.begin(), next);
  EXPECT_EQ(map.size(), model.size());
  EXPECT_EQ(map.Find(key) != nullptr, model.contains(key));
  EXPECT_EQ(map.CountBelow(key), position);
  ASSERT_EQ(map.LowerBound(key) == map.end(), next == model.end());
  if (next == model.end()) return;
  EXPECT_EQ(map.LowerBound(key).key(), next->first);
  EXPECT_EQ(map.KeyAt(position), next->first);
  EXPECT_EQ(map[position].value, next->second);
}

TEST(SharedMap, AgreesWithAMapAndLeavesItsCopiesAlone) {
  std::mt19937 random(1);
  std::vector<std::pair<Map, Model>> states(1);
  for (int step = 0; step < 300; ++step) {
    auto [map, model] = random() % 8 == 0 ? states[random() % states.size()] : states.back();
    const bool erases = random() % 3 == 0;
    const uint64_t stride = random() % 2 == 0 ? 1 : random() % 7 - uint64_t{3};
    uint64_t key = random() % 2000 - uint64_t{50};  // Some wrap round to the highest keys.
    for (uint32_t left = random() % (erases ? 600 : 200); left > 0; --left, key += stride) {
      if (erases) {
        ASSERT_EQ(map.Erase(key), model.erase(key) == 1);
      } else {
        map.Mutable(key).value = model[key] = static_cast<int>(random() % 3);
      }
    }
    for (int i = 0; i < 10; ++i) ExpectSameLookUps(map, model, random() % 2100);
    const auto& [other, other_model] = states[random() % states.size()];
    ASSERT_EQ(Changes(other, map), Changes(other_model, model));
    ASSERT_EQ(Changes(map, states.back().first), Changes(model, states.back().second));
    states.emplace_back(map, model);
  }
  for (const auto& [map, model] : states) ASSERT_EQ(Content(map), model);
}

TEST(SharedMap, ComparesOnlyNearWhatChanged) {
  Map map;
  for (uint64_t key = 0; key < 20000; key += 2) map.Mutable(key);
  Map changed = map;
  changed.Mutable(5000).value = 1;
  changed.Mutable(9001);
  for (uint64_t key = 100; key < 1000; ++key) changed.Erase(key);
  Counted::comparisons = 0;
  EXPECT_EQ(Changes(map, changed).size(), 452);
  EXPECT_LE(Counted::comparisons, 16);
}

TEST(SharedMap, ACopyIsReadWhileTheOriginalChanges) {
  Map map;
  for (int i = 0; i < 500; ++i) map.push_back({});
  for (int round = 0; round < 20; ++round) {
    const std::jthread reader([copy = map, round]() mutable {
      for (const Counted& entry : copy) EXPECT_EQ(entry.value, round);
      copy.clear();
    });
    for (int i = 0; i < 500; ++i) ++map.Mutable(i).value;
  }
}

TEST(SharedVector, WritesNeverReachACopy) {
  SharedVector<int> values;
  for (int i = 0; i < 100; ++i) values.emplace_back(i);
  const SharedVector<int> copy = values;
  values[3] = -1;
  EXPECT_NE(values, copy);
  for (int& value : values) value *= 2;
  int differences = 0;
  ForEachDifference(copy, values, [&](uint64_t, const int*, const int*) { ++differences; });
  EXPECT_EQ(differences, 99);
  values.pop_back();
  EXPECT_EQ(values.at(3), -2);
  EXPECT_EQ(values.back(), 196);
  EXPECT_THROW(values.at(99), std::out_of_range);
  for (int i = 0; i < 100; ++i) EXPECT_EQ(copy[i], i);
}

}  // namespace
}  // namespace remora::test
