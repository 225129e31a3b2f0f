// The client's reflection probes, from the stream or from a baked file.
#pragma once

#include <map>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "client/reflect/probe_set.h"
#include "client/stream/baked_file.h"
#include "proto/codec/demand.h"
#include "remora/v1/stream.pb.h"

namespace remora {

// Not thread-safe, but what set() gives may go to any thread.
class ProbeReplica {
 public:
  // It holds `capacity` at most. With zero it asks for none.
  explicit ProbeReplica(uint32_t capacity) : capacity_(capacity) {}

  // Asks for probes and lists those that are held, for a new stream.
  void Describe(v1::Hello& hello) const;

  // `lattice` is the stream's. After an error the stream must start again.
  absl::Status Apply(const v1::ServerMessage& message, const Lattice& lattice);

  // Holds the file's probes that are nearest for their spacing. A damaged page is an error, and the
  // others are still read.
  absl::Status Page(const BakedFile& file, std::span<const ViewRequest> views,
                    std::span<const SpotRequest> spots);

  // Null until there has been a probe. A change makes a new one.
  [[nodiscard]] const ProbeSetPtr& set() const { return set_; }
  [[nodiscard]] uint64_t bytes_received() const { return bytes_received_; }

 private:
  absl::Status ApplyChanges(const v1::ServerMessage& message);
  void Publish(const Lattice& lattice);

  const uint32_t capacity_;
  std::map<Key, ShadedProbePtr> held_;
  absl::flat_hash_map<Key, std::vector<ProbePtr>> pages_;  // Of the file, near the views.
  ProbeSetPtr set_;
  uint64_t bytes_received_ = 0;
};

}  // namespace remora
