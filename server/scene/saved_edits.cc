#include "server/scene/saved_edits.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/digest/digest.h"
#include "proto/files/cache_file.h"
#include "proto/files/edits_file.h"

namespace remora {
namespace {

std::string AssetAttachment(size_t number) { return absl::StrCat("asset-", number); }

constexpr std::string_view kGlassAttachment = "glass";

// Empty if all the glass of the scene's file is clear.
std::string DescribeGlass(const SceneEditor& editor) {
  const SceneEditor loaded = editor.WithoutEdits();
  const Scene& scene = loaded.scene();
  std::string text;
  for (const Material& material : scene.materials) {
    const bool is_clear = material.metallic == 0 && material.base_color_texture.image < 0 &&
                          glm::vec3(material.base_color) == glm::vec3(1);
    if (material.transmission == 0 || is_clear) continue;
    absl::StrAppend(&text, material.metallic, ";");
    if (const int image = material.metallic_roughness_texture.image; image >= 0) {
      const std::vector<uint8_t>& rgba = scene.images.at(image)->rgba;
      text += Sha256({reinterpret_cast<const char*>(rgba.data()), rgba.size()});
    }
  }
  return text;
}

}  // namespace

bool HasSameGlass(const SceneEditor& editor, const CacheReader& file) {
  return file.ReadAttachment(kGlassAttachment).value_or("") == DescribeGlass(editor);
}

bool SavedEdits::empty() const {
  return std::ranges::all_of(records, [](const auto& record) { return record.edits().empty(); });
}

absl::StatusOr<SavedEdits> ParseEdits(std::string_view edits_file) {
  absl::StatusOr<v1::EditsFile> file = ParseEditsFile(edits_file);
  if (!file.ok()) return file.status();
  SavedEdits edits;
  for (int i = 0; i < file->assets_size(); ++i) {
    absl::StatusOr<AssetRef> asset =
        DecodeAsset(std::move(*file->mutable_assets(i)->mutable_frame()));
    if (!asset.ok()) {
      return absl::Status(asset.status().code(),
                          absl::StrCat("asset ", i + 1, ": ", asset.status().message()));
    }
    edits.assets.push_back(*std::move(asset));
  }
  edits.records.emplace_back().mutable_edits()->Swap(file->mutable_edits());
  return edits;
}

absl::Status ApplyEdits(const SavedEdits& edits, SceneEditor& editor) {
  v1::EditBatch batch;
  for (const v1::EditRecord& record : edits.records) {
    batch.mutable_edits()->MergeFrom(record.edits());
  }
  EditContext context;
  context.find_asset = FinderOf(edits.assets);
  return editor.Apply(batch, context, nullptr);
}

absl::Status ApplyJson(std::string_view edits_file, SceneEditor& editor) {
  const absl::StatusOr<SavedEdits> edits = ParseEdits(edits_file);
  return edits.ok() ? ApplyEdits(*edits, editor) : edits.status();
}

void AttachEdits(const SceneEditor& editor, CacheWriter& file) {
  const SceneEditor lasting = editor.WithoutTransients();
  file.SetAttachment(kEditsAttachment, lasting.NetEditsJson());
  if (const std::string glass = DescribeGlass(editor); !glass.empty()) {
    file.SetAttachment(kGlassAttachment, glass);
  }
  size_t number = 0;
  for (const AssetRef& asset : lasting.Assets()) {
    file.SetAttachment(AssetAttachment(number++), asset->frame);
  }
}

absl::StatusOr<SavedEdits> ReadAttachedEdits(const CacheReader& file) {
  const absl::StatusOr<std::string> json = file.ReadAttachment(kEditsAttachment);
  if (absl::IsNotFound(json.status())) return SavedEdits();
  absl::StatusOr<SavedEdits> edits = json.ok() ? ParseEdits(*json) : json.status();
  if (!edits.ok()) return edits;
  edits->records[0].set_scene_fingerprint(file.info().scene_fingerprint);
  for (size_t number = 0;; ++number) {
    absl::StatusOr<std::string> frame = file.ReadAttachment(AssetAttachment(number));
    if (absl::IsNotFound(frame.status())) return edits;
    absl::StatusOr<AssetRef> asset = frame.ok() ? DecodeAsset(*std::move(frame)) : frame.status();
    if (!asset.ok()) return asset.status();
    edits->assets.push_back(*std::move(asset));
  }
}

absl::StatusOr<SceneEditor> WithAttachedEdits(const SceneEditor& editor, const CacheReader& file) {
  SceneEditor saved = editor.WithoutEdits();
  const absl::StatusOr<SavedEdits> edits = ReadAttachedEdits(file);
  const absl::Status status = edits.ok() ? ApplyEdits(*edits, saved) : edits.status();
  if (!status.ok()) return status;
  return saved;
}

}  // namespace remora
