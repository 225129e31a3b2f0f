// Which reflection probes a client needs: those that can see the surfaces that it sees.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "server/world/world.h"

namespace remora {

// What the choice asks of a world.
struct ProbeScout {
  World& world;
  // For each key, its probe's place.
  std::function<absl::StatusOr<std::vector<uint32_t>>(std::span<const Key>)> place;
};

// `wish.count` keys at most, the most useful first. Those of `last` are favoured, so that a walker
// does not keep changing its mind.
absl::StatusOr<std::vector<Key>> ChooseProbes(const ProbeScout& scout, const ProbeWish& wish,
                                              const absl::flat_hash_set<Key>& last);

// Whether the wishes differ enough to choose again.
bool Differ(const ProbeWish& a, const ProbeWish& b);

}  // namespace remora
