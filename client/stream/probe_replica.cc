#include "client/stream/probe_replica.h"

#include <algorithm>
#include <utility>

#include "proto/codec/probe_codec.h"
#include "proto/files/probe_pages.h"

namespace remora {
namespace {

// A view reads a file's probes up to this many of their spacings away. Fewer leave what is further
// to coarser probes; more look up pages whose probes won't fit.
constexpr int kPagedReach = 4;
// What lies behind a view counts as up to this much further. Less holds probes that are not seen;
// more leaves a view that turns with coarse ones for a moment.
constexpr double kBehindPenalty = 0.6;

// How remote each probe is that a view or a spot may read, in its own spacings.
absl::flat_hash_map<Key, double> FindNearProbes(const Lattice& lattice,
                                                std::span<const ViewRequest> views,
                                                std::span<const SpotRequest> spots) {
  absl::flat_hash_map<Key, double> near;
  const auto note = [&](Key key, double remoteness) {
    double& least = near.try_emplace(key, remoteness).first->second;
    least = std::min(least, remoteness);
  };
  for (int level = RemoraFinestProbeLevel(lattice.cells_per_m()); level < kRemoraLevels; ++level) {
    for (const ViewRequest& view : views) {
      constexpr int kSide = 2 * kPagedReach + 1;
      const ivec3 low = RemoraCoarsen(lattice.Locate(view.position_m), level).cell - kPagedReach;
      const dvec3 forward = view.forward == vec3(0) ? dvec3(0) : normalize(dvec3(view.forward));
      for (int i = 0; i < kSide * kSide * kSide; ++i) {
        const Key key = ProbeKey(low + ivec3(i, i / kSide, i / kSide / kSide) % kSide, level);
        if (key == 0) continue;
        const dvec3 to = (lattice.Center(key) - view.position_m) / ProbeSpacingM(lattice, level);
        if (length(to) > kPagedReach) continue;
        note(key, length(to) + kBehindPenalty * (length(to) - dot(to, forward)));
      }
    }
    for (const SpotRequest& spot : spots) {
      VisitProbesAround(lattice, spot.position_m, level,
                        [&](Key key, float weight) { note(key, 1 - weight); });
    }
  }
  return near;
}

}  // namespace

void ProbeReplica::Describe(v1::Hello& hello) const {
  if (capacity_ == 0) return;
  hello.set_probe_format(kProbeFormat);
  v1::BrickHashes& held = *hello.mutable_held_probes();
  for (const auto& [key, probe] : held_) {
    held.add_ids(key);
    held.add_hashes(probe->hash);
  }
}

absl::Status ProbeReplica::Apply(const v1::ServerMessage& message, const Lattice& lattice) {
  // An earlier release's server would never replace them.
  const bool starts_empty = message.has_welcome() && set_ != nullptr &&
                            (set_->lattice() != lattice || message.welcome().probe_format() == 0);
  if (starts_empty) held_.clear();
  if (!starts_empty && message.probes().empty() && message.withdrawn_probes().empty()) {
    return absl::OkStatus();
  }
  absl::Status status = ApplyChanges(message);
  Publish(lattice);
  return status;
}

absl::Status ProbeReplica::ApplyChanges(const v1::ServerMessage& message) {
  for (const Key key : message.withdrawn_probes()) held_.erase(key);
  bytes_received_ += sizeof(Key) * message.withdrawn_probes().size();
  for (const v1::CodedProbe& coded : message.probes()) {
    const auto base = held_.find(coded.key());
    if (base == held_.end() && held_.size() == capacity_) {
      return absl::DataLossError("the server sent more reflection probes than were asked for");
    }
    const absl::StatusOr<Probe> probe =
        DecodeProbe(coded.key(), coded.data(), coded.hash(),
                    base != held_.end() ? base->second->probe.get() : nullptr);
    if (!probe.ok()) return probe.status();
    held_[coded.key()] = std::make_shared<const ShadedProbe>(std::make_shared<const Probe>(*probe));
    bytes_received_ += coded.ByteSizeLong();
  }
  return absl::OkStatus();
}

absl::Status ProbeReplica::Page(const BakedFile& file, std::span<const ViewRequest> views,
                                std::span<const SpotRequest> spots) {
  if (capacity_ == 0 || !file.read_probes) return absl::OkStatus();
  std::vector<std::pair<double, Key>> ranking;
  for (const auto& [key, remoteness] : FindNearProbes(file.lattice, views, spots)) {
    ranking.emplace_back(remoteness, key);
  }
  std::ranges::sort(ranking);

  absl::Status status;
  absl::flat_hash_map<Key, std::vector<ProbePtr>> pages;
  std::map<Key, ShadedProbePtr> held;
  for (size_t i = 0; i < ranking.size() && held.size() < capacity_; ++i) {
    const Key key = ranking[i].second;
    const auto [page, is_new] = pages.try_emplace(ProbePageOf(key));
    if (auto known = pages_.extract(page->first)) {
      page->second = std::move(known.mapped());
    } else if (is_new) {
      absl::StatusOr<std::vector<ProbePtr>> read = file.read_probes(page->first);
      status.Update(read.status());
      if (read.ok()) page->second = *std::move(read);
    }
    const auto probe = std::ranges::find(page->second, key, &Probe::key);
    if (probe == page->second.end()) continue;
    // What a server sent is newer, and stays while that is away.
    const auto old = held_.find(key);
    held[key] = old != held_.end() ? old->second : std::make_shared<const ShadedProbe>(*probe);
  }
  pages_ = std::move(pages);
  for (auto old = held_.begin(); old != held_.end() && held.size() < capacity_; ++old) {
    held.insert(*old);
  }
  if (std::exchange(held_, held) != held) Publish(file.lattice);
  return status;
}

void ProbeReplica::Publish(const Lattice& lattice) {
  std::vector<ShadedProbePtr> probes;
  probes.reserve(held_.size());
  for (const auto& [key, probe] : held_) probes.push_back(probe);
  set_ = std::make_shared<const ProbeSet>(lattice, std::move(probes));
}

}  // namespace remora
