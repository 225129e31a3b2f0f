#include "client/edit/motion.h"

#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

namespace remora::test {
namespace {

// One number of each translation, rotation and scale, by node and field.
using Values = std::map<std::pair<uint32_t, uint32_t>, double>;

Values Sent(Motion& motion) {
  Values sent;
  std::set<uint32_t> nodes;
  for (const Batch& batch : motion.ToBatches()) {
    const v1::SetTransforms& edit = batch.message->edits(0).set_transforms();
    for (int i = 0; i < edit.nodes_size(); ++i) {
      const uint32_t node = edit.nodes(i);
      EXPECT_TRUE(nodes.insert(node).second) << "it is sent twice";
      if (!edit.translations_m().empty()) {
        sent[{node, kRemoraFieldTranslation}] = edit.translations_m(3 * i);
      }
      if (!edit.rotations().empty()) sent[{node, kRemoraFieldRotation}] = edit.rotations(4 * i);
      if (!edit.scales().empty()) sent[{node, kRemoraFieldScale}] = edit.scales(3 * i);
    }
  }
  return sent;
}

TEST(MotionTest, SendsTheNewestOfEachValueWhateverTheListsWere) {
  constexpr uint32_t kFields[] = {kRemoraFieldTranslation, kRemoraFieldRotation, kRemoraFieldScale,
                                  kRemoraFieldRotation | kRemoraFieldScale};
  std::mt19937 random(13);
  for (int round = 0; round < 500; ++round) {
    Motion older;
    Motion newer;
    Values newest;
    std::set<uint32_t> nodes;
    std::vector<RemoraTransform> list;
    float number = 0;
    for (int call = 0; call < 6; ++call) {
      // A list repeats the last, or differs from it in a field, in a node or in length.
      if (list.empty() || random() % 4 == 0) list.resize(1 + random() % 4, {1, kFields[0]});
      if (random() % 3 == 0) list[random() % list.size()].node = 1 + random() % 3;
      if (random() % 3 == 0) list[random() % list.size()].fields = kFields[random() % 4];
      for (RemoraTransform& one : list) {
        number += 1.0f / 64;
        one = {one.node, one.fields, {number}, {.x = number, .w = 1}, {number}};
        nodes.insert(one.node);
        for (const uint32_t field : std::span(kFields).first(3)) {
          if ((one.fields & field) != 0) newest[{one.node, field}] = number;
        }
      }
      (call < round % 7 ? older : newer).Set(list);
    }
    older.Set(std::move(newer));
    const std::vector<uint32_t> moving = older.Nodes();
    ASSERT_EQ(std::set(moving.begin(), moving.end()), nodes);
    ASSERT_EQ(Sent(older), newest);
  }
}

TEST(MotionTest, DoesNotGrowWhileItWaits) {
  Motion motion;
  for (uint32_t call = 0; call < 1000; ++call) {
    const RemoraTransform one{.node = 1 + call % 3};
    motion.Set({&one, 1});
  }
  EXPECT_LE(motion.bytes(), 4 * sizeof(RemoraTransform));
}

}  // namespace
}  // namespace remora::test
