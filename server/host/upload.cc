#include "server/host/upload.h"

#include <algorithm>
#include <future>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/digest/digest.h"
#include "server/host/log.h"
#include "server/memory/out_of_memory.h"
#include "server/scene/enclosures.h"
#include "server/scene/hierarchy.h"
#include "server/scene/replay.h"

namespace remora {
namespace {

// More files would let an offer of empty ones take memory; fewer would refuse a large scene.
constexpr int kMaxUploadedFiles = 16384;
// More warnings would bury the result; fewer would hide which edits were skipped.
constexpr size_t kMaxUploadWarnings = 100;
// While one scene replaces another, the smaller takes one part in this many of its footprint on top
// of the larger's. A smaller part lets a push outgrow the budget; a larger refuses what would fit.
constexpr uint64_t kPartOfBothScenes = 2;

}  // namespace

absl::StatusOr<Upload> Upload::Begin(v1::SceneFiles offer, const FileContents& earlier,
                                     uint64_t limit_bytes,
                                     const std::shared_ptr<MemoryBudget>& budget) {
  if (offer.files_size() > kMaxUploadedFiles) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the scene has more than the limit of ", kMaxUploadedFiles, " files"));
  }
  Upload upload;
  upload.contents_[Sha256("")] = std::make_shared<const std::string>();
  std::set<std::string> hashes;
  uint64_t total_bytes = 0;
  for (int i = 0; i < offer.files_size(); ++i) {
    const v1::SceneFile& file = offer.files(i);
    if (file.size() > limit_bytes - total_bytes) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the scene is larger than the server's limit of ", limit_bytes >> 20, " MiB"));
    }
    total_bytes += file.size();
    if (const auto known = earlier.find(file.sha256()); known != earlier.end()) {
      upload.contents_.insert(*known);
    }
    const auto held = upload.contents_.find(file.sha256());
    const bool wanted = held == upload.contents_.end();
    if (wanted ? file.size() == 0 : file.size() != held->second->size()) {
      return absl::InvalidArgumentError("the size and the hash of " + file.path() + " disagree");
    }
    if (!wanted || !hashes.insert(file.sha256()).second) continue;
    upload.wanted_.push_back(i);
    MemoryClaim& claim = upload.files_.emplace_back(std::make_shared<ClaimedFile>(budget))->claim;
    const absl::Status status = claim.Resize(file.size(), "the scene's files");
    if (!status.ok()) return status;
  }
  upload.offer_ = std::move(offer);
  return upload;
}

absl::Status Upload::Add(std::string_view data) {
  while (!data.empty()) {
    if (complete()) return absl::InvalidArgumentError("more data came than was offered");
    const v1::SceneFile& file = offer_.files(static_cast<int>(wanted_[received_]));
    std::string& partial = files_[received_]->bytes;
    const std::string_view piece = data.substr(0, file.size() - partial.size());
    absl::Status status = CatchOutOfMemory([&] {
      partial.reserve(file.size());
      return absl::OkStatus();
    });
    if (!status.ok()) return status;
    partial += piece;
    data.remove_prefix(piece.size());
    if (partial.size() < file.size()) break;
    if (Sha256(partial) != file.sha256()) {
      return absl::DataLossError(file.path() + " changed while it was being sent");
    }
    contents_[file.sha256()] = {std::exchange(files_[received_], nullptr), &partial};
    ++received_;
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::PushResponse::Result> Upload::Install(HostedWorld& world) {
  auto result = CatchOutOfMemory([&] { return TryInstall(world); });
  if (absl::IsResourceExhausted(result.status())) contents_.clear();
  return result;
}

absl::StatusOr<v1::PushResponse::Result> Upload::TryInstall(HostedWorld& world) const {
  UploadedFiles files;
  for (const v1::SceneFile& file : offer_.files()) files[file.path()] = contents_.at(file.sha256());
  absl::StatusOr<LoadedScene> loaded =
      LoadUploadedScene(offer_.root(), files, world.spec().scene_options);
  if (!loaded.ok()) return loaded.status();
  v1::PushResponse::Result result;
  result.set_triangles(CountTriangles(loaded->scene));
  const absl::StatusOr<SceneEditor> created =
      SceneEditor::Create(std::move(loaded->scene), world.spec().scene_options.limits);
  if (!created.ok()) return created.status();
  const SceneEditor& editor = *created;
  MemoryClaim both(world.memory(), MemoryUse::kPassing);
  const uint64_t smaller = std::min(editor.memory_bytes(), world.scene()->editor.memory_bytes());
  const absl::Status status =
      both.Resize(smaller / kPartOfBothScenes, "having both scenes at once");
  if (!status.ok()) return status;
  const SceneExporter exporter(editor);

  std::shared_ptr<const ReplayReport> report;
  EditContext context;
  const auto swap_scene = [&](SceneSnapshot& scene) {
    SceneEditor edited = editor;
    report = std::make_shared<const ReplayReport>(
        ReplayEdits(EditsToCarryOver(scene.editor, *scene.replayed), edited, context));
    edited.TakeOverLeases(scene.editor);
    // Those of edits that were skipped until now, for previews to fetch.
    for (const AssetRef& asset : edited.Assets()) world.assets().Keep(asset);
    scene = {edited, exporter, offer_.root(), scene.revision, report};
    return absl::OkStatus();
  };
  auto done = std::make_shared<std::promise<absl::StatusOr<uint64_t>>>();
  world.Change({swap_scene, [done](const auto& outcome) { done->set_value(outcome); }, true});
  const absl::StatusOr<uint64_t> revision = done->get_future().get();
  if (!revision.ok()) return revision.status();

  result.set_revision(*revision);
  std::vector<std::string>& warnings = loaded->warnings;
  for (std::string& hint : WarnOfEnclosures(world.scene()->editor))
    warnings.push_back(std::move(hint));
  warnings.insert(warnings.end(), report->notes.begin(), report->notes.end());
  if (const size_t count = warnings.size(); count > kMaxUploadWarnings) {
    warnings.resize(kMaxUploadWarnings);
    warnings.push_back(absl::StrCat(count - kMaxUploadWarnings, " more warnings"));
  }
  if (const absl::Status saving = world.AwaitSavedEdits(); !saving.ok()) {
    warnings.emplace_back(saving.message());
  }
  for (const std::string& warning : warnings) result.add_warnings(ValidUtf8(warning));
  Log(Severity::kInfo, world.spec().name,
      absl::StrCat("serving the uploaded ", offer_.root(), ", ", result.triangles(), " triangles"));
  return result;
}

}  // namespace remora
