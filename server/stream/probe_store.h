// The reflection probes that a world has published, and their bytes.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "server/world/world.h"

namespace remora {

// One state of a probe. It is encoded once for all the clients that hold the same. Thread-safe.
class ProbeVersion {
 public:
  explicit ProbeVersion(ProbePtr probe) : probe_(std::move(probe)), hash_(probe_->Hash()) {}

  [[nodiscard]] uint64_t hash() const { return hash_; }

  // The shorter of the whole and the difference from `base`, which may be null.
  [[nodiscard]] std::string Encode(const ProbeVersion* base) const;

 private:
  const ProbePtr probe_;
  const uint64_t hash_;
  mutable std::mutex mutex_;
  mutable std::string whole_;
  mutable std::string difference_;  // From the last base that was asked for.
  mutable uint64_t base_hash_ = 0;
};
using ProbeVersionPtr = std::shared_ptr<const ProbeVersion>;

class ProbeStore {
 public:
  void Apply(std::span<const ProbeUpdate> updates);
  void Clear();

  // Null if there is none.
  [[nodiscard]] ProbeVersionPtr Find(Key key) const;
  // Grows with each change.
  [[nodiscard]] uint64_t generation() const { return generation_; }

 private:
  absl::flat_hash_map<Key, ProbeVersionPtr> versions_;
  uint64_t generation_ = 0;
};

}  // namespace remora
