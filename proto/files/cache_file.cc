#include "proto/files/cache_file.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "proto/codec/brick_codec.h"
#include "proto/codec/compression.h"
#include "proto/codec/wire.h"
#include "proto/files/system_files.h"
#include "proto/wording/wrong_kind.h"
#include "remora/v1/cache.pb.h"

namespace remora {
namespace {

// The line ends and the high bit show up a transfer that treated the file as text.
constexpr std::array<char, 12> kCacheMagic = {'\x89', 'R',  'E',  'M',    'O',  'R',
                                              'A',    '\r', '\n', '\x1a', '\n', '\0'};
constexpr uint32_t kCacheVersion = 1;
constexpr BrickFormat kPageFormat = BrickFormat::kPlanes;
constexpr BrickFormat kTintFormat = BrickFormat::kTinted;
constexpr size_t kMaxIndexBytes = size_t{1} << 28;
constexpr size_t kMaxAttachmentBytes = size_t{1} << 31;

// The file's first bytes. The index follows, then the pages, then the attachments.
struct CacheHeader {
  std::array<char, 12> magic = kCacheMagic;
  uint32_t version = kCacheVersion;
  uint64_t index_bytes = 0;
  uint64_t index_checksum = 0;
};
static_assert(sizeof(CacheHeader) == 32);

uint64_t Checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

// Whether a file's first bytes are a cache file's but for one byte, or but for their line ends.
bool IsMangledMagic(const std::array<char, 12>& magic) {
  const int changed = std::inner_product(magic.begin(), magic.end(), kCacheMagic.begin(), 0,
                                         std::plus(), std::not_equal_to());
  return changed == 1 || (changed > 1 && std::string_view(&magic[1], 6) == "REMORA");
}

absl::Status NotACacheFile(const std::string& name, int descriptor) {
  absl::Status unknown = absl::InvalidArgumentError(name + " is not a Remora cache file");
  std::string head(kFileKindBytes, 0);
  const int64_t count = ReadAt(descriptor, 0, head.data(), head.size());
  if (count < 0) return unknown;
  head.resize(count);
  return NameWrongKind(name, head, FileKind::kCache, std::move(unknown));
}

// `finer` is the page's entry in CacheIndex.page_finer.
absl::StatusOr<std::vector<Brick>> DecodePage(std::string_view page, std::string_view finer) {
  absl::StatusOr<std::vector<Brick>> bricks = DecodeBatch(kPageFormat, page, kMaxPageCells);
  if (!bricks.ok()) return bricks;
  size_t bit = 0;
  for (Brick& brick : *bricks) {
    for (QuantizedCell& cell : brick.cells) {
      if (bit / 8 == finer.size()) return bricks;
      if ((finer[bit / 8] >> bit % 8 & 1) != 0) cell.flags |= kRemoraFiner;
      ++bit;
    }
  }
  return bricks;
}

// A page can't hold tints, since earlier releases would take it for damaged.
std::string TintAttachment(RegionId region) { return absl::StrCat("tints-", region); }

// Keeps the bricks in the order of their ids.
absl::Status AddTints(std::string_view batch, std::vector<Brick>& bricks) {
  absl::StatusOr<std::vector<Brick>> tints = DecodeBatch(kTintFormat, batch, kMaxPageCells);
  if (!tints.ok()) return tints.status();
  for (Brick& brick : *tints) {
    if (!IsTintBrick(brick.id)) return absl::DataLossError("other bricks lie among the tints");
    bricks.push_back(std::move(brick));
  }
  std::ranges::sort(bricks, {}, &Brick::id);
  return absl::OkStatus();
}

}  // namespace

CacheReader::CacheReader(std::string name, int descriptor)
    : name_(std::move(name)), descriptor_(descriptor) {}

CacheReader::~CacheReader() { CloseFile(descriptor_); }

absl::StatusOr<std::unique_ptr<CacheReader>> CacheReader::Open(const std::filesystem::path& path) {
  const std::string name = PathToUtf8(path);
  const int descriptor = OpenToRead(path);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, absl::StrCat("can't open ", name));
  std::unique_ptr<CacheReader> reader(new CacheReader(name, descriptor));
  if (absl::Status status = reader->ReadIndex(); !status.ok()) return status;
  return reader;
}

absl::Status CacheReader::ReadIndex() {
  CacheHeader header;
  const std::optional<uint64_t> size = RegularFileBytes(descriptor_);
  // A short file leaves the rest of the header as it should be, and is found to be cut below.
  const int64_t count = size ? ReadAt(descriptor_, 0, &header, sizeof header) : -1;
  if (count < 0) return absl::InvalidArgumentError(name_ + " is not a Remora cache file");
  if (count >= std::ssize(kCacheMagic) && IsMangledMagic(header.magic)) {
    return Damaged("its first bytes have changed, as they do if it is copied as text");
  }
  if (count == 0 || header.magic != kCacheMagic) return NotACacheFile(name_, descriptor_);
  if (header.version > kCacheVersion) {
    return absl::UnimplementedError(absl::StrCat(
        name_, " has format version ", header.version,
        ", from a newer release or from damage; this release reads up to ", kCacheVersion));
  }
  const uint64_t file_bytes = size.value_or(0);
  uint64_t offset = 0;
  bool cut = false;
  const auto take = [&](uint64_t bytes, uint64_t checksum) {
    cut |= bytes > file_bytes - offset;
    return cut ? Extent{} : Extent{std::exchange(offset, offset + bytes), bytes, checksum};
  };
  take(sizeof header, 0);
  const Extent index_extent = take(header.index_bytes, header.index_checksum);
  if (cut) return Damaged("it is cut short");
  if (header.version == 0 || header.index_bytes > kMaxIndexBytes) {
    return Damaged("its header makes no sense");
  }

  absl::StatusOr<std::string> bytes = ReadChecked(index_extent);
  if (!bytes.ok()) return bytes.status();
  bytes = Decompress(*bytes, kMaxIndexBytes);
  v1::CacheIndex index;
  if (!bytes.ok() || !index.ParseFromString(*bytes)) return Damaged("its index can't be read");
  const absl::StatusOr<Lattice> lattice = ReadLattice(index.lattice());
  const int pages = index.page_regions_size();
  if (!lattice.ok() || index.page_bytes_size() != pages || index.page_cells_size() != pages ||
      index.page_checksums_size() != pages) {
    return Damaged("its index makes no sense");
  }
  info_ = {*lattice, index.scene_fingerprint(), index.scene_name()};

  RegionId region = 0;
  for (int i = 0; i < pages; ++i) {
    region += index.page_regions(i);
    if ((region >> 43) != 0 || (i > 0 && region <= regions_.back())) {
      return Damaged("its index is out of order");
    }
    regions_.push_back(region);
    pages_.push_back(take(index.page_bytes(i), index.page_checksums(i)));
    page_finer_.push_back(i < index.page_finer_size() ? index.page_finer(i) : "");
    cell_count_ += index.page_cells(i);
  }
  for (const v1::CacheAttachment& attachment : index.attachments()) {
    attachments_[attachment.name()] = take(attachment.stored_bytes(), attachment.checksum());
  }
  if (cut) return Damaged("it is cut short");
  if (offset != file_bytes) return Damaged("it has bytes after its end");
  return absl::OkStatus();
}

absl::Status CacheReader::Damaged(std::string_view how) const {
  return absl::DataLossError(absl::StrCat(name_, " is damaged: ", std::string(how)));
}

absl::StatusOr<std::string> CacheReader::ReadChecked(const Extent& extent) const {
  std::string bytes(extent.bytes, 0);
  for (size_t done = 0; done < bytes.size();) {
    const int64_t count =
        ReadAt(descriptor_, extent.offset + done, &bytes[done], bytes.size() - done);
    if (count < 0) return absl::ErrnoToStatus(errno, absl::StrCat("can't read ", name_));
    if (count == 0) return Damaged("it is cut short");
    done += count;
  }
  if (Checksum(bytes) != extent.checksum) {
    return Damaged(absl::StrCat("the bytes from ", extent.offset, " on fail their checksum"));
  }
  return bytes;
}

absl::Status CacheReader::CheckScene(std::string_view scene_fingerprint) const {
  if (scene_fingerprint == info_.scene_fingerprint) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      name_, " holds the light of another scene, another export of it, or other scene flags: ",
      info_.scene_name));
}

absl::Status CacheReader::Verify() const {
  absl::Status status;
  for (const Extent& page : pages_) status.Update(ReadChecked(page).status());
  for (const auto& [name, extent] : attachments_) status.Update(ReadChecked(extent).status());
  return status;
}

absl::StatusOr<std::vector<Brick>> CacheReader::ReadBricks(RegionId region) const {
  const auto place = std::lower_bound(regions_.begin(), regions_.end(), region);
  if (place == regions_.end() || *place != region) return std::vector<Brick>();
  const size_t number = place - regions_.begin();
  const absl::StatusOr<std::string> page = ReadChecked(pages_[number]);
  if (!page.ok()) return page.status();
  absl::StatusOr<std::vector<Brick>> bricks = DecodePage(*page, page_finer_[number]);
  if (!bricks.ok()) return Damaged(std::string(bricks.status().message()));
  if (const std::string name = TintAttachment(region); attachments_.contains(name)) {
    const absl::StatusOr<std::string> tints = ReadAttachment(name);
    if (!tints.ok()) return tints.status();
    const absl::Status status = AddTints(*tints, *bricks);
    if (!status.ok()) return Damaged(std::string(status.message()));
  }
  for (const Brick& brick : *bricks) {
    if (RegionOf(brick.id) != region) return Damaged("a page has another region's brick");
  }
  return bricks;
}

absl::StatusOr<std::vector<KeyedCell>> CacheReader::ReadCells(RegionId region) const {
  const absl::StatusOr<std::vector<Brick>> bricks = ReadBricks(region);
  if (!bricks.ok()) return bricks.status();
  std::vector<KeyedCell> cells;
  for (const Brick& brick : *bricks) {
    for (const QuantizedCell& cell : brick.cells) cells.push_back(Dequantize(brick.id, cell));
  }
  return cells;
}

std::vector<std::string> CacheReader::AttachmentNames() const {
  std::vector<std::string> names;
  names.reserve(attachments_.size());
  for (const auto& [name, extent] : attachments_) names.push_back(name);
  return names;
}

absl::StatusOr<std::string> CacheReader::ReadAttachment(std::string_view name) const {
  const auto attachment = attachments_.find(name);
  if (attachment == attachments_.end()) {
    return absl::NotFoundError(absl::StrCat(name_, " has no ", std::string(name), " in it"));
  }
  absl::StatusOr<std::string> bytes = ReadChecked(attachment->second);
  if (!bytes.ok()) return bytes;
  bytes = Decompress(*bytes, kMaxAttachmentBytes);
  if (!bytes.ok()) return Damaged(std::string(bytes.status().message()));
  return bytes;
}

CacheWriter::BrickMap CacheWriter::Unpack(RegionId region) const {
  BrickMap bricks;
  if (const auto page = pages_.find(region); page != pages_.end()) {
    std::vector<Brick> decoded = DecodePage(page->second.bytes, page->second.finer).value();
    AddTints(page->second.tints, decoded).IgnoreError();  // Pack made them.
    for (Brick& brick : decoded) bricks[brick.id] = std::move(brick);
  }
  return bricks;
}

void CacheWriter::Pack(RegionId region, const BrickMap& bricks) {
  std::vector<EncodedBrick> encoded;
  encoded.reserve(bricks.size());
  std::vector<const EncodedBrick*> batch;
  std::vector<const EncodedBrick*> tints;
  uint32_t cells = 0;
  std::string finer;
  for (const auto& [id, brick] : bricks) {
    if (brick.cells.empty()) continue;
    if (IsTintBrick(id)) {
      tints.push_back(&encoded.emplace_back(EncodeBrick(kTintFormat, brick)));
      continue;
    }
    batch.push_back(&encoded.emplace_back(EncodeBrick(kPageFormat, brick)));
    for (const QuantizedCell& cell : brick.cells) {
      if ((cell.flags & kRemoraFiner) != 0) {
        finer.resize(cells / 8 + 1);
        finer.back() = static_cast<char>(finer.back() | 1 << cells % 8);
      }
      ++cells;
    }
  }
  if (batch.empty()) {
    pages_.erase(region);
  } else {
    pages_[region] = {EncodeBatch(kPageFormat, batch), cells, std::move(finer),
                      EncodeBatch(kTintFormat, tints)};
  }
}

void CacheWriter::AddCells(std::span<const KeyedCell> cells) {
  std::map<RegionId, std::vector<const KeyedCell*>> regions;
  for (const KeyedCell& cell : cells) regions[RegionOf(BrickOf(cell.key))].push_back(&cell);
  for (const auto& [region, changes] : regions) {
    BrickMap bricks = Unpack(region);
    for (const KeyedCell* change : changes) {
      const BrickId id = BrickOf(change->key);
      bricks.try_emplace(id, Brick{id, {}}).first->second.Apply(*change);
    }
    Pack(region, bricks);
  }
}

void CacheWriter::AddBricks(std::span<const Brick* const> bricks) {
  std::map<RegionId, std::vector<const Brick*>> regions;
  for (const Brick* brick : bricks) regions[RegionOf(brick->id)].push_back(brick);
  for (const auto& [region, additions] : regions) {
    BrickMap merged = Unpack(region);
    for (const Brick* brick : additions) {
      const auto [place, is_new] = merged.try_emplace(brick->id, *brick);
      if (is_new) continue;
      for (const QuantizedCell& cell : brick->cells) place->second.Put(cell);
    }
    Pack(region, merged);
  }
}

void CacheWriter::SetAttachment(std::string_view name, std::string_view bytes) {
  attachments_[std::string(name)] = Compress(bytes);
}

uint64_t CacheWriter::cell_count() const {
  uint64_t cells = 0;
  for (const auto& [region, page] : pages_) cells += page.cells;
  return cells;
}

std::string CacheWriter::Serialize() const {
  v1::CacheIndex index;
  WriteLattice(info_.lattice, index.mutable_lattice());
  index.set_scene_fingerprint(info_.scene_fingerprint);
  index.set_scene_name(info_.scene_name);
  std::string tints;
  const auto list = [&](const std::string& name, std::string_view frame) {
    v1::CacheAttachment& attachment = *index.add_attachments();
    attachment.set_name(name);
    attachment.set_stored_bytes(frame.size());
    attachment.set_checksum(Checksum(frame));
  };
  RegionId last = 0;
  for (const auto& [region, page] : pages_) {
    index.add_page_regions(region - std::exchange(last, region));
    index.add_page_bytes(page.bytes.size());
    index.add_page_cells(page.cells);
    index.add_page_checksums(Checksum(page.bytes));
    index.add_page_finer(page.finer);
    if (page.tints.empty()) continue;
    const std::string frame = Compress(page.tints);
    list(TintAttachment(region), frame);
    tints += frame;
  }
  for (const auto& [name, bytes] : attachments_) list(name, bytes);
  const std::string packed_index = Compress(index.SerializeAsString());
  const CacheHeader header{.index_bytes = packed_index.size(),
                           .index_checksum = Checksum(packed_index)};

  std::string file(sizeof header, 0);
  std::memcpy(file.data(), &header, sizeof header);
  file += packed_index;
  for (const auto& [region, page] : pages_) file += page.bytes;
  file += tints;
  for (const auto& [name, bytes] : attachments_) file += bytes;
  return file;
}

absl::Status CacheWriter::Commit(const std::filesystem::path& path) const {
  return WriteFileAtomically(path, Serialize());
}

absl::Status WriteFileAtomically(const std::filesystem::path& path, std::string_view bytes) {
  const std::string failure = "can't write " + PathToUtf8(path);
  // Through a link, it is the link's target that is replaced.
  std::error_code error;
  const std::filesystem::path target =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error) return absl::InvalidArgumentError(absl::StrCat(failure, ": ", error.message()));
  if (const auto old = std::filesystem::status(path, error); exists(old) && !is_regular_file(old)) {
    return absl::InvalidArgumentError(failure + ": not a regular file");
  }
  std::filesystem::path draft = target;
  draft += absl::StrCat(".", absl::Hex(absl::Uniform<uint32_t>(absl::BitGen())), ".tmp");
  if (!ReplaceFileByDraft(target, draft, bytes)) return absl::ErrnoToStatus(errno, failure);
  return absl::OkStatus();
}

}  // namespace remora
