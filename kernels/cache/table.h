// The hash table: a fixed number of keys, in buckets of 32.
//
// A search starts at a hashed slot and wraps within its bucket. A key is only ever replaced, never
// removed, so a search may stop at the first empty slot and no key can appear twice.
#pragma once

#include "kernels/core/portable.h"

namespace remora {

struct TableView {
  Array<Key> keys;  // A power of two of them.

  struct Insertion {
    uint32_t slot;  // kNone if the bucket is full.
    bool is_new;
  };

  [[nodiscard]] REMORA_FN uint32_t Bucket(Key key) const { return Home(key) / kRemoraBucketSize; }

  // The key's slot, or kNone. No insertion may run at the same time.
  [[nodiscard]] REMORA_FN uint32_t Find(Key key) const {
    uint32_t slot = Home(key);
    for (uint32_t i = 0; i < kRemoraBucketSize; i += kGroup, slot = Advance(slot, kGroup)) {
      const Group group = *reinterpret_cast<const Group*>(&keys[slot]);
      for (uint32_t j = 0; j < kGroup; ++j) {
        if (group.keys[j] == key) return slot + j;
      }
      if (group.keys[kGroup - 1] == 0) break;
    }
    return kNone;
  }

  // Among threads that insert one key at once, exactly one is told that it is new.
  [[nodiscard]] REMORA_FN Insertion Insert(Key key) const {
    uint32_t slot = Home(key);
    for (uint32_t i = 0; i < kRemoraBucketSize; ++i, slot = Advance(slot, 1)) {
      Key found = AtomicLoad(keys[slot]);
      if (found == 0) found = AtomicCompareExchange(keys[slot], 0, key);
      if (found == 0 || found == key) return {slot, found == 0};
    }
    return {kNone, false};
  }

 private:
  // Searches start and step at the 32 bytes that a GPU reads from memory at once.
  static constexpr uint32_t kGroup = 4;
  struct alignas(16) Group {
    Key keys[kGroup];
  };

  [[nodiscard]] REMORA_FN uint32_t Home(Key key) const {
    return RemoraHash(SplitKey(key)) & (keys.size - kGroup);
  }

  REMORA_FN static uint32_t Advance(uint32_t slot, uint32_t by) {
    return (slot & ~(kRemoraBucketSize - 1)) | ((slot + by) & (kRemoraBucketSize - 1));
  }
};

}  // namespace remora
