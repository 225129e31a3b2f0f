// What the library refuses at once, before anything is queued.
#include "client/edit/batch.h"

#include <gmock/gmock.h>

#include <cmath>

#include "client/edit/motion.h"

namespace remora::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr float kCorners[] = {0, 0, 0, 1, 0, 0, 0, 1, 0};
constexpr uint32_t kOrder[] = {0, 2, 1};
constexpr RemoraGeometry kTriangle{
    .vertex_count = 3, .positions_m = kCorners, .index_count = 3, .indices = kOrder};

std::string FaultOf(const RemoraEdit& edit) { return MakeBatch({&edit, 1}).status().ToString(); }

std::string FaultOf(const RemoraGeometry& geometry) {
  const RemoraMeshPart part{.geometry = geometry, .material_id = 1};
  return FaultOf(RemoraEdit{.kind = kRemoraAddMesh, .parts = &part, .part_count = 1});
}

TEST(BatchTest, NamesWhatIsWrongWithAGeometry) {
  EXPECT_EQ(FaultOf(kTriangle), "OK");
  const auto with = [](const auto& change) {
    RemoraGeometry geometry = kTriangle;
    change(geometry);
    return FaultOf(geometry);
  };
  EXPECT_THAT(with([](auto& g) { g.positions_m = nullptr; }),
              HasSubstr("edits[0]: parts[0]: `positions_m` is null"));
  EXPECT_THAT(with([](auto& g) { g.indices = nullptr; }), HasSubstr("`indices` is null"));
  EXPECT_THAT(with([](auto& g) { g.index_count = 2; }), HasSubstr("three for each"));
  EXPECT_THAT(with([](auto& g) { g.vertex_count = 2; }), HasSubstr("indices[1] is 2"));
  EXPECT_THAT(with([](auto& g) { g.index_count = 12'000'003; }),
              AllOf(HasSubstr("OUT_OF_RANGE"), HasSubstr("4000000")));
  EXPECT_THAT(with([](auto& g) { g.vertex_count = SIZE_MAX / 3 + 2; }), HasSubstr("256"));
  RemoraRig rig{.influences = 1};
  const auto rigged = [&](auto& g) { g.rig = &rig; };
  EXPECT_THAT(with(rigged), HasSubstr("`joints` is null"));
  rig = {.influences = 33};
  EXPECT_THAT(with(rigged), HasSubstr("32"));
  rig = {.morph_target_count = 1};
  EXPECT_THAT(with(rigged), HasSubstr("morph target 0"));
}

TEST(BatchTest, NamesWhatIsWrongWithAnImageOrAFile) {
  const RemoraPixels wide{.width = 16'385, .height = 1};
  const RemoraPixels huge{.width = 8192, .height = 4096};
  const RemoraPixels empty{.width = 1, .height = 1};
  EXPECT_THAT(FaultOf({.kind = kRemoraAddTexture}), HasSubstr("`pixels` or `file`"));
  EXPECT_THAT(FaultOf({.kind = kRemoraAddTexture, .pixels = &wide}), HasSubstr("16384"));
  EXPECT_THAT(FaultOf({.kind = kRemoraAddTexture, .pixels = &empty}), HasSubstr("`rgba` is null"));
  EXPECT_THAT(FaultOf({.kind = kRemoraAddTexture, .pixels = &empty, .file = {"x", 1}}),
              HasSubstr("not both"));
  EXPECT_THAT(FaultOf({.kind = kRemoraAddModel, .file = {nullptr, 1}}), HasSubstr("null"));
  EXPECT_THAT(FaultOf({.kind = kRemoraAddModel, .file = {"x", SIZE_MAX}}), HasSubstr("256"));
  const auto sky = [](const RemoraPixels& pixels) {
    return FaultOf({.kind = kRemoraSetSky, .fields = kRemoraFieldPanoramaImage, .pixels = &pixels});
  };
  EXPECT_THAT(sky(wide), HasSubstr("8192 by 4096"));
  EXPECT_THAT(sky(huge), HasSubstr("384 MiB"));
}

TEST(BatchTest, RefusesWhatWouldBeIgnoredOrIsTooMuch) {
  const RemoraMaterialTextures textures;
  EXPECT_THAT(FaultOf({.kind = kRemoraAddMaterial, .textures = &textures}), HasSubstr("`fields`"));
  EXPECT_THAT(FaultOf({.kind = kRemoraAddMaterial, .name = "Red"}), HasSubstr("`new_name`"));
  EXPECT_THAT(FaultOf({.kind = kRemoraAddNode, .file = {"x", 1}}), HasSubstr("lacks `file`"));
  EXPECT_THAT(FaultOf({.kind = kRemoraSetAccess, .id = 1}), HasSubstr("no player"));
  EXPECT_THAT(FaultOf({.kind = kRemoraAddNode, .new_name = "Caf\xe9"}), HasSubstr("UTF-8"));
  EXPECT_EQ(FaultOf({.kind = kRemoraAddNode, .new_name = "Café 扉 🚪"}), "OK");
  for (const char* bad : {"\x80", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x28\xa1"}) {
    EXPECT_THAT(FaultOf({.kind = kRemoraAddNode, .new_name = bad}), HasSubstr("UTF-8"));
  }

  std::vector<RemoraEdit> edits(10'001, {.kind = kRemoraAddNode});
  EXPECT_TRUE(absl::IsOutOfRange(MakeBatch(edits).status()));
  edits.pop_back();
  EXPECT_TRUE(MakeBatch(edits).ok());
  const std::string name(500, 'x');
  for (RemoraEdit& edit : edits) edit.new_name = name.c_str();
  EXPECT_THAT(MakeBatch(edits).status().ToString(), HasSubstr("4 MiB"));
}

TEST(BatchTest, FindsBadMotion) {
  const auto fault = [](const auto& item) { return Motion::Check({&item, 1}).ToString(); };
  EXPECT_EQ(fault(RemoraTransform{.node = 1, .scale = {NAN}}), "OK") << "it is not read";
  EXPECT_THAT(fault(RemoraTransform{}), HasSubstr("transforms[0]: `node`"));
  EXPECT_THAT(fault(RemoraTransform{.node = 1, .rotation = {.w = NAN}}), HasSubstr("rotation"));
  EXPECT_THAT(fault(RemoraTransform{.node = 1, .fields = kRemoraFieldHidden}), HasSubstr("lacks"));
  const float weight = INFINITY;
  EXPECT_THAT(fault(RemoraNodePose{1, {.joint_count = 1}}), HasSubstr("null"));
  EXPECT_THAT(fault(RemoraNodePose{1, {&weight, 65'537}}), HasSubstr("65536"));
  EXPECT_THAT(fault(RemoraNodePose{1, {nullptr, 0, &weight, 1}}), HasSubstr("finite"));
}

}  // namespace
}  // namespace remora::test
