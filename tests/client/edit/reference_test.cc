// A reference picture from a real server.
#include "remora/reference.h"

#include "remora/remora.h"
#include "remora/v1/service.pb.h"
#include "tests/client/edit/live.h"

namespace remora::test {
namespace {

using testing::HasSubstr;

constexpr RemoraSceneCamera kInBox{
    .position_m = {0, 0.5, 0}, .forward = {0, 0, -1}, .up = {0, 1, 0}, .vertical_fov_rad = 1};

// The mean of the picture once it has some paths of that revision.
float MeanNits(const Reference& reference, uint64_t revision) {
  std::vector<float> nits(3 * 16 * 9);
  EXPECT_TRUE(WaitUntil([&] {
    const RemoraReferenceProgress progress = Must(reference.Read(nits));
    return progress.revision == revision && progress.paths >= 64;
  }));
  float mean = 0;
  for (const float value : nits) mean += value / static_cast<float>(nits.size());
  return mean;
}

TEST(ReferenceTest, ConvergesAndStartsOverAfterAnEdit) {
  const auto server = ServeScene(GlowingBox(10));
  Client client = Join(server->address());
  const Reference reference = Must(Reference::Start(client, kInBox, 16, 9, true));
  EXPECT_NEAR(MeanNits(reference, 0), 20, 0.6);
  const uint64_t serial = Must(reference.Read({})).serial;
  const uint64_t revision = Must(ApplyOne(client, {.kind = kRemoraSetMaterial,
                                                   .name = "Glow",
                                                   .fields = kRemoraFieldEmission,
                                                   .material = {.emission_nits = {1, 1, 1}}}));
  EXPECT_NEAR(MeanNits(reference, revision), 2, 0.06);
  EXPECT_GT(Must(reference.Read({})).serial, serial);
  std::vector<float> too_few(3);
  EXPECT_EQ(reference.Read(too_few).status().code(), kRemoraInvalidArgument);
}

TEST(ReferenceTest, BadRequestsAreRefusedAndLargeOnesCutShort) {
  const auto server = ServeScene(LampOverFloor());
  RemoraClient* client = nullptr;
  const std::string address = server->address();
  const RemoraClientOptions options{.address = address.c_str()};
  ASSERT_EQ(remora_client_open(&options, &client), kRemoraOk);
  RemoraReference* reference = nullptr;
  EXPECT_EQ(remora_reference_start(client, &kInBox, 0, 9, 0, &reference), kRemoraInvalidArgument);
  RemoraSceneCamera blind = kInBox;
  blind.forward = {};
  ASSERT_EQ(remora_reference_start(client, &blind, 16, 9, 0, &reference), kRemoraOk);
  remora_client_close(client);
  EXPECT_TRUE(WaitUntil([&] {
    return remora_reference_read(reference, nullptr, 0, nullptr) == kRemoraInvalidArgument;
  }));
  EXPECT_THAT(remora_last_error(), HasSubstr("forward"));
  remora_reference_destroy(reference);

  const auto connection = Must(Connection::Create({.address = address}));
  v1::ReferenceRequest request;
  request.mutable_camera()->mutable_forward()->set_y(1);
  request.mutable_camera()->set_vertical_fov_rad(1);
  request.set_width(8192);
  request.set_height(8192);
  request.set_rows(8192);
  v1::ReferenceRows rows;
  Must(connection->Request("TraceReference", request, &rows, {}));
  EXPECT_GT(rows.rows(), 0u);
  EXPECT_LT(rows.ByteSizeLong(), 4u << 20);
  request.set_first_row(UINT32_MAX);
  EXPECT_TRUE(absl::IsInvalidArgument(connection->Request("TraceReference", request, &rows, {})));
  request.set_first_row(0);
  request.set_width(8193);
  EXPECT_TRUE(absl::IsInvalidArgument(connection->Request("TraceReference", request, &rows, {})));
}

}  // namespace
}  // namespace remora::test
