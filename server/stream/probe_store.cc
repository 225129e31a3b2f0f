#include "server/stream/probe_store.h"

#include "proto/codec/probe_codec.h"

namespace remora {

std::string ProbeVersion::Encode(const ProbeVersion* base) const {
  const std::lock_guard lock(mutex_);
  if (whole_.empty()) whole_ = EncodeProbe(*probe_);
  if (base == nullptr) return whole_;
  if (difference_.empty() || base_hash_ != base->hash_) {
    difference_ = EncodeProbe(*probe_, base->probe_.get());
    base_hash_ = base->hash_;
  }
  return difference_.size() < whole_.size() ? difference_ : whole_;
}

void ProbeStore::Apply(std::span<const ProbeUpdate> updates) {
  for (const auto& [key, probe] : updates) {
    if (probe != nullptr) {
      versions_[key] = std::make_shared<const ProbeVersion>(probe);
    } else {
      versions_.erase(key);
    }
    ++generation_;
  }
}

void ProbeStore::Clear() {
  versions_.clear();
  ++generation_;
}

ProbeVersionPtr ProbeStore::Find(Key key) const {
  const auto found = versions_.find(key);
  return found != versions_.end() ? found->second : nullptr;
}

}  // namespace remora
