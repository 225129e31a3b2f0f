#include "client/mirror/host_table.h"

#include <algorithm>
#include <array>
#include <bit>

namespace remora {
namespace {

constexpr size_t kHeaderWords = sizeof(TableHeader) / sizeof(uint32_t);
constexpr size_t kSlotWords = sizeof(KeyedCell) / sizeof(uint32_t);

// The eviction pass's rule.
struct CellRanking {
#include "shaders/mirror_usefulness.glsl"

  const TableHeader& header;
};

size_t SlotAt(uint32_t slot) { return kHeaderWords + slot * kSlotWords; }

// As RemoraHop.
uint32_t SlotAfter(uint32_t home, int hop) {
  return home - home % kRemoraBucketSize + (home + hop) % kRemoraBucketSize;
}

}  // namespace

HostTable::HostTable(uint32_t slots)
    : slots_(slots), buffer_(SlotAt(slots) + slots), taken_(slots / kRemoraBucketSize) {}

void HostTable::SetHeader(const TableHeader& header) {
  header_ = header;
  WriteHeader();
}

// During a wipe shaders see a table of one slot. Its hops lie where a second slot would begin.
void HostTable::WriteHeader() {
  TableHeader shown = header_;
  shown.slots = wiping() ? 1 : slots_;
  buffer_.Set(0, std::bit_cast<std::array<uint32_t, kHeaderWords>>(shown));
  if (wiping()) buffer_.Set(SlotAt(1), 0);
}

void HostTable::Clear() {
  if (live_cells_ == 0) return;
  live_cells_ = 0;
  std::ranges::fill(taken_, 0);
  next_to_wipe_ = HopsAt(0);
  WriteHeader();
}

void HostTable::Wipe(size_t most_bytes) {
  if (!next_to_wipe_) return;
  const size_t before = buffer_.changed_bytes();
  for (size_t& at = *next_to_wipe_; at < HopsAt(slots_); ++at) {
    if (buffer_.changed_bytes() - before + HostBuffer::kRowBytes > most_bytes) return;
    buffer_.Set(at, 0);
  }
  next_to_wipe_.reset();
  WriteHeader();
}

// As on the GPU, withdrawals make room before any cell is evicted.
std::span<const Key> HostTable::Apply(std::span<const KeyedCell> changes) {
  newcomers_.clear();
  evicted_.clear();
  for (const KeyedCell& change : changes) {
    const std::optional<uint32_t> slot = Find(change.key);
    if (Withdraws(change)) {
      if (slot) Toggle(*slot);
    } else if (slot) {
      Write(*slot, change);
    } else {
      newcomers_.push_back(&change);
    }
  }
  for (const KeyedCell* cell : newcomers_) Insert(*cell);
  return evicted_;
}

void HostTable::Insert(const KeyedCell& cell) {
  if (!FreeSlotFor(cell.key)) EvictFor(cell.key);
  if (const std::optional<uint32_t> slot = FreeSlotFor(cell.key)) {
    Write(*slot, cell);
    Toggle(*slot);
  }
}

void HostTable::EvictFor(Key newcomer) {
  CellRanking ranking{header_};
  const uint32_t home = Home(newcomer);
  uvec2 loser = SplitKey(newcomer);
  float least = ranking.Usefulness(loser);
  std::optional<uint32_t> loser_slot;
  for (int hop = 0; hop < int{kRemoraBucketSize}; ++hop) {
    const uint32_t slot = SlotAfter(home, hop);
    const uvec2 key = SplitKey(KeyIn(slot));
    const float usefulness = ranking.Usefulness(key);
    if (!ranking.GivesWay(usefulness, key, least, loser)) continue;
    loser = key;
    least = usefulness;
    loser_slot = slot;
  }
  evicted_.push_back(JoinKey(loser));
  if (loser_slot) Toggle(*loser_slot);
}

void HostTable::Write(uint32_t slot, const KeyedCell& cell) {
  buffer_.Set(SlotAt(slot), std::bit_cast<std::array<uint32_t, kSlotWords>>(cell));
}

void HostTable::Toggle(uint32_t slot) {
  const uint32_t home = Home(KeyIn(slot));
  const uint32_t hop_bit = 1u << ((slot - home) % kRemoraBucketSize);
  const uint32_t hops = buffer_.words()[HopsAt(home)] ^ hop_bit;
  buffer_.Set(HopsAt(home), hops);
  taken_[slot / kRemoraBucketSize] ^= 1u << (slot % kRemoraBucketSize);
  live_cells_ = (hops & hop_bit) != 0 ? live_cells_ + 1 : live_cells_ - 1;
}

uint32_t HostTable::Home(Key key) const { return RemoraHash(SplitKey(key)) & (slots_ - 1); }

size_t HostTable::HopsAt(uint32_t home) const { return SlotAt(slots_) + home; }

Key HostTable::KeyIn(uint32_t slot) const {
  return JoinKey({buffer_.words()[SlotAt(slot)], buffer_.words()[SlotAt(slot) + 1]});
}

std::optional<uint32_t> HostTable::Find(Key key) const {
  const uint32_t home = Home(key);
  for (uint32_t hops = buffer_.words()[HopsAt(home)]; hops != 0; hops &= hops - 1) {
    const uint32_t slot = SlotAfter(home, std::countr_zero(hops));
    if (KeyIn(slot) == key) return slot;
  }
  return std::nullopt;
}

std::optional<uint32_t> HostTable::FreeSlotFor(Key key) const {
  const uint32_t home = Home(key);
  const uint32_t taken = taken_[home / kRemoraBucketSize];
  if (taken == ~0u) return std::nullopt;
  return SlotAfter(home,
                   std::countr_one(std::rotr(taken, static_cast<int>(home % kRemoraBucketSize))));
}

}  // namespace remora
