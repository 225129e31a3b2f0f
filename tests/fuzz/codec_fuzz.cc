#include "tests/fuzz/codec_fuzz.h"

#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "proto/codec/brick_codec.h"
#include "proto/codec/compression.h"
#include "proto/codec/wire.h"
#include "proto/files/cache_file.h"
#include "tests/support/sample_cells.h"

namespace remora::test {
namespace {

using enum BrickFormat;

constexpr size_t kFuzzedCells = 4096;
constexpr size_t kFileHeaderBytes = 32;

void Promise(bool kept) {
  if (!kept) std::abort();
}

Brick RoundTrip(BrickFormat format, const Brick& brick, const Brick* base = nullptr) {
  const EncodedBrick encoded = EncodeBrick(format, brick, base);
  const auto again = DecodeBatch(format, EncodeBatch(format, std::array{&encoded}), kBrickSlots,
                                 [&](BrickId /*id*/) { return base; });
  Promise(again.ok() && again->size() == 1);
  return again->front();
}

// Whatever decodes must be light that a shader can use, and must survive another trip.
void CheckDecoded(const std::vector<Brick>& bricks) {
  for (const Brick& brick : bricks) {
    for (const QuantizedCell& cell : brick.cells) {
      const KeyedCell keyed = Dequantize(brick.id, cell);
      Promise(BrickOf(keyed.key) == brick.id && SlotOf(keyed.key) == cell.slot);
      Promise(IsTintBrick(brick.id) || IsFiniteVector(RemoraEvaluate(keyed.cell.light, {0, 1, 0})));
    }
    Promise(IsTintBrick(brick.id) || RoundTrip(kPlanes, brick) == brick.WithoutFiner());
    Promise(RoundTrip(kTinted, brick) == brick);
    const Brick base = PatternBrick(brick.id);
    Promise(RoundTrip(kTinted, brick, &base) == brick);
  }
}

bool DecodeFuzzed(BrickFormat format, std::string_view batch) {
  Brick base;
  const auto bricks = DecodeBatch(format, batch, kFuzzedCells, [&](BrickId id) {
    return id % 5 == 4 ? nullptr : &(base = PatternBrick(id));
  });
  if (bricks.ok()) CheckDecoded(*bricks);
  return bricks.ok();
}

bool ReadFuzzed(std::string_view bytes) {
  static const int file = memfd_create("fuzzed", 0);
  Promise(ftruncate(file, 0) == 0 &&
          pwrite(file, bytes.data(), bytes.size(), 0) == static_cast<ssize_t>(bytes.size()));
  const auto reader = CacheReader::Open("/proc/self/fd/" + std::to_string(file));
  if (!reader.ok()) return false;
  (*reader)->Verify().IgnoreError();
  (*reader)->ReadAttachment(kEditsAttachment).IgnoreError();
  for (const RegionId region : (*reader)->regions()) {
    if (const auto bricks = (*reader)->ReadBricks(region); bricks.ok()) CheckDecoded(*bricks);
  }
  return true;
}

// Makes a file of a length byte, that much of a plain index, and the rest, with a header that fits.
// Mutations would otherwise never get past the index's checksum.
std::string SealFile(std::string_view bytes) {
  const size_t length = std::min<size_t>(static_cast<uint8_t>(bytes[0]), bytes.size() - 1);
  const std::string index = Compress(bytes.substr(1, length));
  std::string file = CacheWriter({}).Serialize().substr(0, kFileHeaderBytes);
  const std::array<uint64_t, 2> fields = {index.size(), XXH3_64bits(index.data(), index.size())};
  std::memcpy(&file[16], fields.data(), sizeof fields);
  return file + index + std::string(bytes.substr(1 + length));
}

}  // namespace

bool FuzzBrickDecoder(std::string_view bytes) {
  // Format 1 as a frame, and as a frame's content, since mutations seldom leave a frame whole.
  const bool framed = DecodeFuzzed(kPlanes, bytes);
  const bool unframed = DecodeFuzzed(kPlanes, CompressPlanes(std::array{std::string(bytes)}));
  return DecodeFuzzed(kTinted, bytes) || framed || unframed;
}

bool FuzzCacheFile(std::string_view bytes) {
  const bool whole = ReadFuzzed(bytes);
  return (!bytes.empty() && ReadFuzzed(SealFile(bytes))) || whole;
}

std::vector<std::string> BrickDecoderSeeds() {
  const Brick base = PatternBrick(2);
  const auto batch = [&](BrickFormat format) {
    const EncodedBrick change = EncodeBrick(format, PatternBrick(2, 1), &base);
    const EncodedBrick whole =
        EncodeBrick(format, PatternBrick(MakeBrickId({-9, 0, 70}, 3, kRemoraAir)));
    return EncodeBatch(format, std::array{&change, &whole});
  };
  return {batch(kPlanes), Decompress(batch(kPlanes), 1 << 20).value(), batch(kRangeCoded)};
}

std::vector<std::string> CacheFileSeeds() {
  CacheWriter writer({{}, "fingerprint", "scene"});
  Brick near = PatternBrick(MakeBrickId({0, 0, 0}, 0, 2));
  near.cells[9].flags |= kRemoraFiner;
  const Brick far = PatternBrick(MakeBrickId({100, 0, 0}, 1, 5));
  writer.AddBricks(std::array<const Brick*, 2>{&near, &far});
  writer.SetAttachment(kEditsAttachment, "{}");
  const std::string file = writer.Serialize();

  uint64_t index_bytes = 0;
  std::memcpy(&index_bytes, &file[16], sizeof index_bytes);
  const std::string index = Decompress(file.substr(kFileHeaderBytes, index_bytes), 255).value();
  return {file,
          static_cast<char>(index.size()) + index + file.substr(kFileHeaderBytes + index_bytes)};
}

void PlantSeeds(int argc, char** argv, const std::vector<std::string>& seeds) {
  char** corpus = std::find_if(
      argv + 1, argv + argc, [](const char* path) { return std::filesystem::is_directory(path); });
  for (size_t i = 0; i < seeds.size() && corpus != argv + argc; ++i) {
    Promise(
        WriteFileAtomically(std::filesystem::path(*corpus) / ("seed" + std::to_string(i)), seeds[i])
            .ok());
  }
}

}  // namespace remora::test
