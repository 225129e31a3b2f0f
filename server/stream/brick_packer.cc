#include "server/stream/brick_packer.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <utility>

#include "proto/codec/wire.h"

namespace remora {
namespace {

// What a message is expected to spend on a brick beyond its encoding, on naming one of the client's
// file, and on a cell. If they are too small, messages exceed their allowance; too large, they are
// short, or are encoded in many small groups.
constexpr size_t kBrickHeaderBytes = 2;
constexpr size_t kFromFileBytes = 4;
constexpr size_t kCellBytes = 6;
// The compression ratio is learnt from batches of more than this many raw bytes, as in smaller ones
// the frame's header outweighs it. With a larger figure, a slow client's ratio is never learnt.
constexpr size_t kLargeBatchBytes = 1000;
// The best ratio to count on. Lower, the batch after a very regular one far exceeds its allowance;
// higher, regular bricks go in more messages than they need.
constexpr double kBestCompression = 0.25;
// A core encodes this many bricks at least. Fewer are not worth waking it; more leave cores idle.
constexpr size_t kBricksPerCore = 16;

struct Transfer {
  const BrickVersion* version;
  BrickVersionPtr base;
  BrickVersion::Encoded encoded{};
};

void Encode(std::span<Transfer> transfers, BrickFormat format, bool in_parallel) {
  const auto encode = [&](const tbb::blocked_range<size_t>& range) {
    for (Transfer& transfer : transfers.subspan(range.begin(), range.size())) {
      transfer.encoded = transfer.version->EncodeFrom(transfer.base.get(), format);
    }
  };
  const tbb::blocked_range<size_t> all(0, transfers.size(), 2 * kBricksPerCore);
  if (in_parallel && all.is_divisible()) return tbb::parallel_for(all, encode);
  encode(all);
}

}  // namespace

PackedBricks BrickPacker::Pack(std::span<const StaleBrick> due, const BrickStore& store,
                               Inventory& inventory, const PackOptions& options,
                               v1::ServerMessage& message) {
  const BrickFormat format = inventory.format();
  const auto allowance = static_cast<size_t>(static_cast<double>(options.allowance) / compression_);
  PackedBricks packed;
  std::vector<Transfer> transfers;
  std::vector<BrickId> from_file;
  uint64_t checksum = 0;
  size_t bytes = 0;
  size_t cells = 0;
  const auto has_room = [&](size_t bytes_taken) {
    return packed.taken < due.size() && bytes_taken < allowance &&
           cells + kBrickSlots <= kMaxMessageCells;
  };
  // A size is known only after encoding. So each pass takes bricks that are likely to fit.
  while (has_room(bytes)) {
    const size_t first = transfers.size();
    for (size_t reserved = 0; has_room(bytes + reserved);) {
      const BrickVersionPtr& version = *store.Find(due[packed.taken++].id);
      BrickVersionPtr base = inventory.Send(version);
      cells += version->cells();
      checksum += version->hash(format);
      if (inventory.TakeOffer(*version)) {
        from_file.push_back(version->brick().id);
        bytes += kFromFileBytes;
      } else {
        transfers.push_back({version.get(), std::move(base)});
        reserved += kBrickHeaderBytes + kCellBytes * version->cells();
      }
    }
    const std::span<Transfer> group = std::span(transfers).subspan(first);
    Encode(group, format, options.in_parallel);
    for (const Transfer& transfer : group) {
      bytes += kBrickHeaderBytes + transfer.encoded.brick->bytes.size();
    }
  }
  WriteBrickIds(std::move(from_file), message.mutable_from_file());
  message.set_checksum(checksum);
  if (transfers.empty()) return packed;

  std::vector<const EncodedBrick*> batch;
  batch.reserve(transfers.size());
  for (const auto& [version, base, encoded] : transfers) {
    batch.push_back(encoded.brick.get());
    packed.cells += encoded.brick->changed_cells;
    packed.bricks_encoded += encoded.is_new ? 1 : 0;
    if (version->tick_time_us() > (base ? options.changed_after_us : options.created_after_us)) {
      message.set_tick_time_us(std::max(message.tick_time_us(), version->tick_time_us()));
    }
  }
  packed.bricks = batch.size();
  std::ranges::sort(batch, {}, &EncodedBrick::id);
  message.set_bricks(EncodeBatch(format, batch));
  if (const size_t encoded_bytes = bytes - kFromFileBytes * (packed.taken - packed.bricks);
      encoded_bytes > kLargeBatchBytes) {
    compression_ =
        std::max(static_cast<double>(message.bricks().size()) / static_cast<double>(encoded_bytes),
                 kBestCompression);
  }
  return packed;
}

}  // namespace remora
