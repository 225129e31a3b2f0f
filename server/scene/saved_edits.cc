#include "server/scene/saved_edits.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "proto/files/cache_file.h"

namespace remora {
namespace {

std::string AssetAttachment(size_t number) { return absl::StrCat("asset-", number); }

}  // namespace

void AttachEdits(const SceneEditor& editor, CacheWriter& file) {
  const SceneEditor lasting = editor.WithoutTransients();
  file.SetAttachment(kEditsAttachment, lasting.NetEditsJson());
  size_t number = 0;
  for (const AssetRef& asset : lasting.Assets()) {
    file.SetAttachment(AssetAttachment(number++), asset->frame);
  }
}

absl::StatusOr<SceneEditor> WithAttachedEdits(const SceneEditor& editor, const CacheReader& file) {
  SceneEditor saved(editor.loaded());
  const absl::StatusOr<std::string> edits = file.ReadAttachment(kEditsAttachment);
  if (absl::IsNotFound(edits.status())) return saved;
  if (!edits.ok()) return edits.status();
  std::vector<AssetRef> assets;
  for (;;) {
    absl::StatusOr<std::string> frame = file.ReadAttachment(AssetAttachment(assets.size()));
    if (absl::IsNotFound(frame.status())) break;
    absl::StatusOr<AssetRef> asset = frame.ok() ? DecodeAsset(*std::move(frame)) : frame.status();
    if (!asset.ok()) return asset.status();
    assets.push_back(*std::move(asset));
  }
  if (absl::Status status = saved.ApplyJson(*edits, std::move(assets)); !status.ok()) return status;
  return saved;
}

}  // namespace remora
