#include "proto/files/probe_pages.h"

#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "proto/codec/probe_codec.h"
#include "remora/v1/stream.pb.h"

namespace remora {
namespace {

// The page's key follows, in decimal.
constexpr char kProbePagePrefix[] = "probes/";

}  // namespace

Key ProbePageOf(Key probe) {
  return ProbeKey(RemoraKeyCell(SplitKey(probe)) & ~1, RemoraKeyLevel(SplitKey(probe)));
}

void AttachProbes(std::span<const ProbePtr> probes, CacheWriter& file) {
  std::map<Key, v1::CodedProbes> pages;
  for (const ProbePtr& probe : probes) {
    v1::CodedProbe& coded = *pages[ProbePageOf(probe->key)].add_probes();
    coded.set_key(probe->key);
    coded.set_hash(probe->Hash());
    coded.set_data(EncodeProbe(*probe));
  }
  for (const auto& [page, coded] : pages) {
    file.SetAttachment(absl::StrCat(kProbePagePrefix, page), coded.SerializeAsString());
  }
}

absl::StatusOr<std::vector<ProbePtr>> ReadProbePage(const CacheReader& file, Key page) {
  std::vector<ProbePtr> probes;
  const absl::StatusOr<std::string> bytes =
      file.ReadAttachment(absl::StrCat(kProbePagePrefix, page));
  if (absl::IsNotFound(bytes.status())) return probes;
  if (!bytes.ok()) return bytes.status();
  v1::CodedProbes coded;
  if (!coded.ParseFromString(*bytes) || coded.probes_size() > 8) {
    return absl::DataLossError("a page of reflection probes can't be read");
  }
  for (const v1::CodedProbe& own : coded.probes()) {
    absl::StatusOr<Probe> probe = DecodeProbe(own.key(), own.data(), own.hash(), nullptr);
    if (!probe.ok()) return probe.status();
    probes.push_back(std::make_shared<const Probe>(*probe));
  }
  return probes;
}

absl::StatusOr<std::vector<ProbePtr>> ReadAllProbes(const CacheReader& file) {
  std::vector<ProbePtr> all;
  for (const std::string& name : file.AttachmentNames()) {
    Key page = 0;
    if (!name.starts_with(kProbePagePrefix) ||
        !absl::SimpleAtoi(name.substr(sizeof(kProbePagePrefix) - 1), &page)) {
      continue;
    }
    const absl::StatusOr<std::vector<ProbePtr>> probes = ReadProbePage(file, page);
    if (!probes.ok()) return probes.status();
    all.insert(all.end(), probes->begin(), probes->end());
  }
  return all;
}

absl::Status CopyProbes(const CacheReader& from, CacheWriter& to) {
  for (const std::string& name : from.AttachmentNames()) {
    if (!name.starts_with(kProbePagePrefix)) continue;
    const absl::StatusOr<std::string> bytes = from.ReadAttachment(name);
    if (!bytes.ok()) return bytes.status();
    to.SetAttachment(name, *bytes);
  }
  return absl::OkStatus();
}

}  // namespace remora
