// The edit store, and the thread that writes it.
#include <filesystem>
#include <future>

#include "server/host/edit_saver.h"
#include "server/scene/indexed_scene.h"
#include "server/scene/replay.h"
#include "tests/server/scene/game_scene.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

class StoreTest : public GameSceneTest {
 protected:
  void Start() {
    saver_.emplace("test", EditStore::Open(path_).value(), StoreOrigin{"id", "", "", false},
                   Snapshot(), false);
  }

  std::shared_ptr<const SceneSnapshot> Snapshot() {
    return std::make_shared<SceneSnapshot>(
        SceneSnapshot{editor_, exporter_, "figure", revision_++, report_});
  }

  void Save() {
    saver_->Offer(Snapshot());
    std::promise<absl::Status> saved;
    saver_->Acknowledge(revision_ - 1, true, [&](const auto& status) { saved.set_value(status); });
    ASSERT_EQ(saved.get_future().get(), absl::OkStatus());
  }

  // Enough that changes are appended.
  void AddManyNodes() {
    std::string edits = "{ add_node { name: 'Many' } }";
    for (int i = 0; i < 80; ++i)
      edits += ", { add_node { name: '" + std::string(1000, 'a') + "' }}";
    ASSERT_EQ(Edit(edits), absl::OkStatus());
  }

  // What a server would start with that found these bytes.
  absl::StatusOr<std::string> Restored(const std::string& bytes) {
    const auto store = EditStore::Open(folder_.Write("copy.edits", bytes));
    if (!store.ok()) return store.status();
    const auto contents = (*store)->Read();
    if (!contents.ok()) return contents.status();
    SceneEditor editor = editor_.WithoutEdits();
    EditContext context;
    const SavedEdits edits = contents->value().edits;
    records_ = edits.records.size();
    EXPECT_THAT(ReplayEdits(edits, editor, context).notes, testing::IsEmpty());
    return Describe(editor);
  }

  TemporaryFolder folder_;
  const std::string path_ = folder_ / "figure.edits";
  const SceneExporter exporter_{editor_};
  const std::shared_ptr<const ReplayReport> report_ = std::make_shared<ReplayReport>();
  uint64_t revision_ = 0;
  size_t records_ = 0;
  std::optional<EditSaver> saver_;
};

TEST_F(StoreTest, AfterEachSaveTheFileHasAllThatLasts) {
  int appended = 0;
  for (int seed = 0; seed < 6; ++seed) {
    std::mt19937 random(seed);
    editor_ = editor_.WithoutEdits();
    if (seed > 0) AddManyNodes();
    saver_.reset();
    Start();
    for (int step = 0; step < 15; ++step) {
      std::string edits;
      for (int i = 0; i < 6; ++i) {
        std::string edit = RandomEdit(random);
        if (random() % 4 == 0) edit.insert(1, "transient: true ");
        if (Edit(edit, random() % 4 == 0 ? "ada" : "").ok()) edits += edit;
      }
      Save();
      ASSERT_EQ(Restored(ReadFile(path_)).value(), Describe(editor_.WithoutTransients())) << edits;
      appended += records_ > 1 ? 1 : 0;
    }
  }
  EXPECT_GT(appended, 40);
}

TEST_F(StoreTest, TheFileFollowsTheEditsAndNotTheirHistory) {
  AddManyNodes();
  Start();
  const uint64_t first_bytes = std::filesystem::file_size(path_);
  const std::string pose = absl::StrCat("{ set_node { node { id: 4 } values { joint_matrices {",
                                        " values: [1,0,0,0,1,0,0,0,1,0,0,");
  std::string joints;
  for (int i = 0; i < 200; ++i) joints += ",1,0,0,0,1,0,0,0,1,0,0,0";
  for (int i = 0; i < 60; ++i) {
    ASSERT_EQ(Edit(absl::StrCat(pose, i, joints, "] } } } }")), absl::OkStatus());
    Save();
    ASSERT_LT(std::filesystem::file_size(path_), 5 * first_bytes / 2);
  }
  ASSERT_EQ(Edit("{ reset {} }"), absl::OkStatus());
  Save();
  saver_.reset();
  EXPECT_LT(std::filesystem::file_size(path_), first_bytes / 3);
}

TEST_F(StoreTest, AFlippedBitChangesNothingOrIsReported) {
  ASSERT_EQ(Edit("{ add_model { model: $model } }, { remove_node { node { id: 5 } } }"),
            absl::OkStatus());
  Start();
  saver_.reset();
  const std::string sound = ReadFile(path_);
  const std::string expected = Describe(editor_);
  int reported = 0;
  // Most of the file is the unused room of its pages.
  for (size_t at = 0, seen = 0; at < sound.size(); ++at) {
    if (at >= 100 && (sound[at] == 0 || ++seen % 5 != 0)) continue;
    std::string damaged = sound;
    damaged[at] = static_cast<char>(damaged[at] ^ 1 << at % 8);
    const absl::StatusOr<std::string> restored = Restored(damaged);
    ASSERT_EQ(restored.value_or(expected), expected) << at;
    reported += restored.ok() ? 0 : 1;
  }
  EXPECT_GT(reported, 200);
}

TEST_F(StoreTest, AFileThatIsDeletedIsWrittenAgain) {
  AddManyNodes();
  Start();
  std::filesystem::remove(path_);
  ASSERT_EQ(Edit("{ add_model { model: $model } }"), absl::OkStatus());
  Save();
  EXPECT_EQ(Restored(ReadFile(path_)).value(), Describe(editor_));
}

// Every later release must read these bytes.
TEST_F(StoreTest, ReadsVersion1) {
  ASSERT_EQ(Edit(R"({ add_mesh { id: 1073741824 parts { geometry: $quad material { id: 1 } } } },
      { add_node { id: 1073741825 name: 'Sign' values { mesh { id: 1073741824 } } } },
      { set_light { light { name: 'Lamp' } values { intensity: 7 } } },
      { remove_node { node { name: 'Figure' } } })"),
            absl::OkStatus());
  EXPECT_EQ(Restored(ReadFile("tests/server/edits/version1.edits")).value(), Describe(editor_));
}

}  // namespace
}  // namespace remora::test
