// What the library says of edits that are applied, but can't be saved or undone.
#include <sys/resource.h>

#include "tests/client/edit/live.h"

namespace remora::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(AppliedEdits, SayWhenTheServerCannotSaveThem) {
  const TemporaryFolder folder;
  const auto server = ServerProcess::Start({"--empty", "--cache", folder / "a.remora"}).value();
  Client client = Join(server->address());
  const RemoraEdit add{
      .kind = kRemoraAddLight, .new_name = "Torch", .fields = kRemoraFieldIntensity};
  rlimit room = {1000, RLIM_INFINITY};
  ASSERT_EQ(prlimit(server->id(), RLIMIT_FSIZE, &room, nullptr), 0);
  EXPECT_THAT(Must(client.ApplyUndoable({&add, 1}, kHangTimeoutS)).warnings,
              ElementsAre(HasSubstr("cannot save")));
  EXPECT_NE(client.state().edits_unsaved, 0u);

  room.rlim_cur = RLIM_INFINITY;
  ASSERT_EQ(prlimit(server->id(), RLIMIT_FSIZE, &room, nullptr), 0);
  EXPECT_THAT(Must(client.ApplyUndoable({&add, 1}, kHangTimeoutS)).warnings, testing::IsEmpty());
  EXPECT_EQ(client.state().edits_unsaved, 0u);
}

TEST(AppliedEdits, SucceedThoughTheirUndoIsTooLarge) {
  const auto server = ServerProcess::Start({"--empty"}).value();
  Client client = Join(server->address());
  const std::string name(1000, 'a');
  const std::vector<RemoraEdit> adds(
      2500, {.kind = kRemoraAddLight, .new_name = name.c_str(), .fields = kRemoraFieldIntensity});
  for (int i = 0; i < 2; ++i) Must(client.Apply(adds, {}, kHangTimeoutS));
  const RemoraEdit reset{.kind = kRemoraReset};
  const EditReceipt receipt = Must(client.ApplyUndoable({&reset, 1}, kHangTimeoutS));
  EXPECT_EQ(receipt.revision, 3u);
  EXPECT_THAT(std::string(client.Undo(*receipt.undo, kHangTimeoutS).status().message()),
              HasSubstr("too much to be undone"));
}

}  // namespace
}  // namespace remora::test
