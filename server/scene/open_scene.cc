#include "server/scene/open_scene.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/digest/digest.h"
#include "server/scene/edit_targets.h"
#include "server/scene/enclosures.h"
#include "server/scene/files.h"
#include "server/scene/text.h"

namespace remora {
namespace {

constexpr uint64_t kMaxEditsFileBytes = 256 << 20;

absl::Status AboutFile(const std::filesystem::path& path, const char* joint,
                       const absl::Status& status) {
  return {status.code(),
          absl::StrCat("edits file ", Quoted(path.string()), joint, status.message())};
}

bool WasSavedByRemora(v1::EditRecord record) {
  bool all_have_ids = true;
  bool some_have_names = false;
  for (v1::Edit& edit : *record.mutable_edits()) {
    ForEachTarget(edit, [&](ThingKind /*kind*/, TargetRole role, const v1::Target& target) {
      all_have_ids &= target.id() != 0;
      some_have_names |= role != TargetRole::kAdded && !target.name().empty();
    });
  }
  return all_have_ids && some_have_names;
}

}  // namespace

absl::StatusOr<EditsFlag> EditsFlag::Read(const std::filesystem::path& path) {
  EditsFlag flag;
  flag.path_ = path;
  if (path.empty()) return flag;
  const auto text = ReadWholeFile(path, kMaxEditsFileBytes);
  if (!text.ok()) return AboutFile(path, " ", text.status());
  absl::StatusOr<SavedEdits> edits = ParseEdits(**text);
  if (!edits.ok()) return AboutFile(path, ": ", edits.status());
  flag.edits_ = *std::move(edits);
  flag.digest_ = Sha256(flag.edits_.records[0].SerializeAsString());
  return flag;
}

absl::StatusOr<ReplayReport> EditsFlag::ApplyTo(SceneEditor& editor) const {
  if (edits_.empty()) return ReplayReport();
  const absl::Status status = ApplyEdits(edits_, editor);
  if (status.ok()) return ReplayReport();
  if (!absl::IsNotFound(status) || !WasSavedByRemora(edits_.records[0])) {
    return AboutFile(path_, ": ", status);
  }
  EditContext context;
  return ReplayEdits(edits_, editor, context);
}

absl::StatusOr<OpenedScene> OpenScene(const std::filesystem::path& path,
                                      const SceneOptions& options) {
  absl::StatusOr<LoadedScene> loaded = LoadScene(path, options);
  if (!loaded.ok()) return loaded.status();
  OpenedScene opened{SceneEditor(std::move(loaded->scene), options.limits),
                     std::move(loaded->warnings)};
  const absl::StatusOr<EditsFlag> flag = EditsFlag::Read(options.edits);
  const auto report = flag.ok() ? flag->ApplyTo(opened.editor) : flag.status();
  if (!report.ok()) return report.status();
  std::ranges::move(WarnOfEnclosures(opened.editor), std::back_inserter(opened.warnings));
  opened.warnings.insert(opened.warnings.end(), report->notes.begin(), report->notes.end());
  return opened;
}

}  // namespace remora
