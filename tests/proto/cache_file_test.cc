#include "proto/files/cache_file.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "absl/strings/match.h"
#include "tests/support/sample_cells.h"
#include "tests/support/server_process.h"

namespace remora::test {
namespace {

class CacheFile : public testing::Test {
 protected:
  static CacheInfo Info() { return {{{-1.5, 2, 300}, 0.125f}, "fingerprint", "hall.gltf"}; }

  static CellBits ReadAll(const CacheReader& reader) {
    CellBits cells;
    for (const RegionId region : reader.regions())
      ApplyChanges(reader.ReadCells(region).value(), cells);
    return cells;
  }

  static std::string SmallFile() {
    CacheWriter writer(Info());
    writer.AddCells(Floor(4, 10));
    writer.SetAttachment(kEditsAttachment, "edits");
    return writer.Serialize();
  }

  // Opens and verifies a file of these bytes.
  absl::Status Check(std::string_view bytes) {
    const auto reader = CacheReader::Open(folder.Write("light.remora", bytes));
    return reader.ok() ? (*reader)->Verify() : reader.status();
  }

  TemporaryFolder folder;
  std::string path = folder / "light.remora";
};

TEST_F(CacheFile, HoldsTintsBesideItsPages) {
  std::vector<KeyedCell> cells = Floor(4, 10);
  CacheWriter writer(Info());
  for (int x = -40; x < 40; x += 5) {
    const KeyedCell air = MakeCell({x, 1, 0}, 0, kRemoraAir, vec3(100));
    cells.push_back(air);
    cells.push_back({TintKeyOf(air.key), MakeTintCell({x, 0, 1}, {0, -x, 2})});
    writer.AddCells(x == -40 ? std::span(cells) : std::span(cells).last(2));
  }
  writer.SetAttachment(kEditsAttachment, "edits");
  ASSERT_EQ(writer.Commit(path), absl::OkStatus());
  const auto reader = CacheReader::Open(path).value();
  EXPECT_EQ(reader->Verify(), absl::OkStatus());
  EXPECT_EQ(ReadAll(*reader), AsStreamed(cells));
  EXPECT_EQ(reader->cell_count(), cells.size() - 16);
  EXPECT_EQ(reader->ReadAttachment(kEditsAttachment).value(), "edits");
  const RegionId region = RegionOf(BrickOf(cells.back().key));
  EXPECT_TRUE(reader->ReadAttachment("tints-" + std::to_string(region)).ok());
}

TEST_F(CacheFile, HoldsWhatWasAddedInParts) {
  std::mt19937_64 random(1);
  std::vector<KeyedCell> cells;
  for (int i = 0; i < 3000; ++i) {
    cells.push_back(i % 5 == 4 ? Withdrawal(cells[random() % i].key) : RandomCell(random, 40));
  }
  CacheWriter writer(Info());
  for (size_t i = 0; i < 3; ++i) writer.AddCells(std::span(cells).subspan(1000 * i, 1000));
  writer.SetAttachment(kPreviewAttachment, std::string(100000, 'm'));
  ASSERT_EQ(writer.Commit(path), absl::OkStatus());

  const auto reader = CacheReader::Open(path).value();
  EXPECT_EQ(reader->info(), Info());
  EXPECT_EQ(ReadAll(*reader), AsStreamed(cells));
  EXPECT_EQ(reader->cell_count(), AsStreamed(cells).size());
  EXPECT_EQ(reader->ReadAttachment(kPreviewAttachment).value(), std::string(100000, 'm'));
  EXPECT_TRUE(absl::IsNotFound(reader->ReadAttachment(kEditsAttachment).status()));
  EXPECT_TRUE(reader->CheckScene("fingerprint").ok());
  EXPECT_TRUE(absl::StrContains(reader->CheckScene("another").message(), "hall.gltf"));
}

TEST_F(CacheFile, FindsEveryCutAndEveryChangedByte) {
  const std::string file = SmallFile();
  ASSERT_EQ(Check(file), absl::OkStatus());
  for (size_t i = 0; i < file.size(); ++i) {
    const absl::Status cut = Check(file.substr(0, i));
    ASSERT_TRUE(absl::StrContains(cut.message(), i == 0
                                                     ? "light.remora is empty"
                                                     : "light.remora is damaged: it is cut short"))
        << cut;
    std::string changed = file;
    changed[i] = static_cast<char>(changed[i] ^ 1 << i % 8);
    const absl::Status flipped = Check(changed);
    ASSERT_TRUE(absl::StrContains(flipped.message(), "damage")) << "byte " << i << ": " << flipped;
  }
  EXPECT_TRUE(absl::IsDataLoss(Check(std::string(file).erase(file.find('\r'), 1))));
  EXPECT_TRUE(absl::IsDataLoss(Check(file + "\n")));
}

TEST_F(CacheFile, SaysWhatElseAFileIs) {
  EXPECT_TRUE(absl::IsNotFound(CacheReader::Open(path).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(CacheReader::Open(folder.path()).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(Check("{\"asset\": {}}")));
  std::string newer = SmallFile();
  newer[12] = 2;
  EXPECT_TRUE(absl::StrContains(Check(newer).message(), "version 2, from a newer release"));
}

TEST_F(CacheFile, AFullDiskLeavesTheLastFileAndNothingElse) {
  const std::string last = SmallFile();
  ASSERT_TRUE(WriteFileAtomically(path, last).ok());
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit small{1000, limit.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const absl::Status status = WriteFileAtomically(path, std::string(5000, 'x'));
  setrlimit(RLIMIT_FSIZE, &limit);
  std::signal(SIGXFSZ, handler);

  EXPECT_TRUE(absl::StrContains(status.message(), "can't write " + path)) << status;
  EXPECT_EQ(ReadFile(path), last);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST_F(CacheFile, ReplacesALinksTargetUnderItsReaderAndNothingButFiles) {
  ASSERT_TRUE(WriteFileAtomically(path, SmallFile()).ok());
  const auto reader = CacheReader::Open(path).value();
  std::filesystem::create_symlink(path, folder / "link");
  ASSERT_TRUE(WriteFileAtomically(folder / "link", "new").ok());
  EXPECT_EQ(ReadFile(path), "new");
  EXPECT_EQ(ReadAll(*reader), AsStreamed(Floor(4, 10)));

  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_TRUE(absl::IsInvalidArgument(WriteFileAtomically(folder / "pipe", "new")));
  EXPECT_TRUE(absl::IsNotFound(WriteFileAtomically(folder / "no/folder", "new")));
}

// Every later release must open this file. Never write it again.
TEST_F(CacheFile, OpensVersionOne) {
  const auto reader = CacheReader::Open("tests/proto/version1.remora").value();
  EXPECT_EQ(reader->Verify(), absl::OkStatus());
  EXPECT_EQ(reader->info(), Info());
  EXPECT_EQ(reader->ReadAttachment(kEditsAttachment).value(), R"({"version": 1, "edits": []})");
  const BrickId id = MakeBrickId({-100, 8, 0}, 2, 5);
  EXPECT_EQ(reader->ReadBricks(RegionOf(id)).value(), std::vector{PatternBrick(id)});

  const KeyedCell cell = reader->ReadCells(RegionOf(MakeBrickId({1, 2, 3}, 0, 2))).value().at(0);
  EXPECT_EQ(cell.key, JoinKey(RemoraKey({1, 2, 3}, 0, 2)));
  EXPECT_LT(length(RemoraLightColor(cell.cell.light) - vec3(300, 200, 100)), 4);
  EXPECT_LT(length(RemoraLightSlope(cell.cell.light) - vec3(50, 25, -100)), 4);
}

}  // namespace
}  // namespace remora::test
