// The cache file: bricks with an index, as the baker ships them and the server saves them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/codec/brick.h"

namespace remora {

struct CacheInfo {
  Lattice lattice;
  std::string scene_fingerprint;  // SceneState.fingerprint: the scene before any edits.
  std::string scene_name;         // For messages.

  bool operator==(const CacheInfo&) const = default;
};

// The names of attachments: bytes that travel with the light.
inline constexpr std::string_view kEditsAttachment = "edits";      // An EditsFile, in JSON.
inline constexpr std::string_view kPreviewAttachment = "preview";  // A PackedScene.

// Reads only the index until asked for more, and checks all that it reads. Thread-safe. The file
// may be replaced while it is open: the reader keeps the one that it opened.
class CacheReader {
 public:
  // NOT_FOUND if there is no such file, INVALID_ARGUMENT if it is no cache file, DATA_LOSS if it is
  // cut or damaged, UNIMPLEMENTED if a later release wrote it. Messages name the file.
  static absl::StatusOr<std::unique_ptr<CacheReader>> Open(const std::filesystem::path& path);

  [[nodiscard]] const CacheInfo& info() const { return info_; }
  [[nodiscard]] uint64_t cell_count() const { return cell_count_; }  // Tints are not counted.

  // FAILED_PRECONDITION, naming the file's scene, if the light belongs to another.
  [[nodiscard]] absl::Status CheckScene(std::string_view scene_fingerprint) const;

  // Checks every byte of the file against its checksums.
  [[nodiscard]] absl::Status Verify() const;

  // The regions that have bricks, ascending.
  [[nodiscard]] std::span<const RegionId> regions() const { return regions_; }

  // A region's bricks by ascending id. None for a region that the file lacks.
  [[nodiscard]] absl::StatusOr<std::vector<Brick>> ReadBricks(RegionId region) const;
  [[nodiscard]] absl::StatusOr<std::vector<KeyedCell>> ReadCells(RegionId region) const;

  // NOT_FOUND if the file has none of that name.
  [[nodiscard]] absl::StatusOr<std::string> ReadAttachment(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> AttachmentNames() const;

  CacheReader(const CacheReader&) = delete;
  CacheReader& operator=(const CacheReader&) = delete;
  ~CacheReader();

 private:
  struct Extent {
    uint64_t offset = 0;
    uint64_t bytes = 0;
    uint64_t checksum = 0;
  };

  CacheReader(std::string name, int descriptor);
  absl::Status ReadIndex();
  [[nodiscard]] absl::StatusOr<std::string> ReadChecked(const Extent& extent) const;
  [[nodiscard]] absl::Status Damaged(std::string_view how) const;

  std::string name_;
  int descriptor_;
  CacheInfo info_;
  uint64_t cell_count_ = 0;
  std::vector<RegionId> regions_;
  std::vector<Extent> pages_;
  std::vector<std::string> page_finer_;  // As in cache.proto.
  std::map<std::string, Extent, std::less<>> attachments_;
};

// Gathers a file in memory, compressed, so a scene can be added in parts of any number.
class CacheWriter {
 public:
  explicit CacheWriter(CacheInfo info) : info_(std::move(info)) {}

  // Cells apply in order, over those added before. A withdrawn one removes its key. Each call
  // encodes again the regions that it touches, so add many cells at a time.
  void AddCells(std::span<const KeyedCell> cells);

  // The bricks' cells replace any added before under the same keys.
  void AddBricks(std::span<const Brick* const> bricks);

  void SetAttachment(std::string_view name, std::string_view bytes);

  [[nodiscard]] uint64_t cell_count() const;

  // The whole file. More can be added afterwards, here and after Commit.
  [[nodiscard]] std::string Serialize() const;

  // Writes the file with WriteFileAtomically.
  [[nodiscard]] absl::Status Commit(const std::filesystem::path& path) const;

 private:
  struct Page {
    std::string bytes;
    uint32_t cells = 0;
    std::string finer;  // As in cache.proto.
    std::string tints;  // A batch, or empty.
  };
  using BrickMap = std::map<BrickId, Brick>;

  [[nodiscard]] BrickMap Unpack(RegionId region) const;
  void Pack(RegionId region, const BrickMap& bricks);

  CacheInfo info_;
  std::map<RegionId, Page> pages_;
  std::map<std::string, std::string, std::less<>> attachments_;
};

// Replaces a file once all its bytes are on the disk, so a crash or a full disk leaves the old one.
absl::Status WriteFileAtomically(const std::filesystem::path& path, std::string_view bytes);

}  // namespace remora
