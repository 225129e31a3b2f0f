#include "server/scene/replay.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "server/scene/edit_targets.h"
#include "server/scene/edit_values.h"
#include "server/scene/indexed_scene.h"
#include "server/scene/originals.h"
#include "server/scene/overrides.h"
#include "server/scene/panorama_sun.h"

namespace remora {
namespace {

// The kind of an edit that sets values, and the id of what it sets them on.
using Setting = std::pair<v1::Edit::ChangeCase, uint32_t>;

std::optional<Setting> SettingOf(const v1::Edit& edit) {
  if (edit.has_set_sky()) return Setting(edit.change_case(), 0);
  const uint32_t id = edit.set_node().node().id() | edit.set_light().light().id() |
                      edit.set_material().material().id() | edit.set_mesh().mesh().id() |
                      edit.set_texture().texture().id();
  return id != 0 ? std::optional(Setting(edit.change_case(), id)) : std::nullopt;
}

// What is known of the things of one export that edits were made to. Keys are Thing::key().
struct Export {
  absl::flat_hash_map<uint64_t, const v1::Original*> originals;
  std::map<uint64_t, absl::StatusOr<uint32_t>> found;  // Their ids in the new export.
  // Things that edits added under ids that an export may give its own, and their ids now.
  absl::flat_hash_map<uint64_t, uint32_t> added;
  // What the edits that applied have changed: the values of things, and the sky.
  std::map<uint64_t, std::set<std::string>> values_set;
  const v1::Rgb* sky_nits = nullptr;
};

// An edit as it was saved, and with the new export's ids.
struct Step {
  v1::Edit saved;
  v1::Edit aimed;
  absl::Status status;
};

class Replayer {
 public:
  Replayer(SceneEditor& editor, EditContext& context)
      : editor_(editor), context_(context), originals_(editor) {}

  void Replay(const v1::EditRecord& record) {
    export_ = &exports_[record.scene_fingerprint()];
    is_same_export_ = record.scene_fingerprint() == editor_.fingerprint();
    for (const v1::Original& original : record.originals()) {
      if (!v1::ThingKind_IsValid(original.kind())) continue;
      const Thing thing{static_cast<ThingKind>(original.kind()), original.id()};
      export_->originals[thing.key()] = &original;
    }

    std::vector<Step> steps;
    for (const v1::Edit& edit : record.edits()) {
      for (const v1::Edit& part : SplitValues(edit)) steps.push_back(Aim(part));
    }
    if (record.skipped()) DropSuperseded(steps);
    Apply(steps);
    if (!is_same_export_) NoteDoubledLights(steps);
    NoteWhatIsSet(record, steps);
    KeepSkipped(record, steps);
  }

  ReplayReport Finish() && {
    for (const auto& [fingerprint, from] : exports_) Reconcile(fingerprint, from);
    std::set<std::string> asset_ids;
    for (const v1::EditRecord& record : report_.kept.records) {
      for (const v1::Edit& edit : record.edits()) {
        for (std::string& id : AssetsOf(edit)) asset_ids.insert(std::move(id));
      }
    }
    for (const std::string& id : asset_ids) {
      if (AssetRef asset = context_.find_asset(id)) report_.kept.assets.push_back(asset);
    }
    return std::move(report_);
  }

 private:
  void Reconcile(const std::string& fingerprint, const Export& from) {
    Reconciliation merge;
    for (const auto& [key, values] : from.values_set) {
      const auto original = from.originals.find(key);
      const auto found = from.found.find(key);
      if (original != from.originals.end() && found != from.found.end() && found->second.ok()) {
        merge.AddThing(editor_, *original->second, *found->second, values);
      }
    }
    if (from.sky_nits != nullptr) merge.AddSky(editor_, *from.sky_nits);
    for (std::string& line : merge.notes) Note(std::move(line));
    const absl::Status status =
        merge.restoring.edits().empty() ? absl::OkStatus() : editor_.Apply(merge.restoring);
    if (!status.ok()) {
      Note(absl::StrCat("saved edits override values that the scene changed: ", status.message()));
    }
    if (merge.agreed.edits().empty()) return;
    merge.agreed.set_scene_fingerprint(fingerprint);
    merge.agreed.set_skipped(true);
    // No kept edit of the same value is newer, or it would have applied in its place.
    std::vector<v1::EditRecord>& kept = report_.kept.records;
    kept.insert(kept.begin(), std::move(merge.agreed));
  }

  const absl::StatusOr<uint32_t>& FindOriginal(ThingKind kind, const v1::Target& target) {
    const uint64_t key = Thing{kind, target.id()}.key();
    const auto [found, is_new] = export_->found.try_emplace(key);
    if (!is_new) return found->second;
    const auto described = export_->originals.find(key);
    const bool is_described = described != export_->originals.end();
    // A fingerprint leaves out normal maps, and so the numbers of the textures.
    if (is_described && (!is_same_export_ || kind == ThingKind::kTexture)) {
      return found->second = originals_.Find(*described->second);
    }
    if (is_same_export_) return found->second = target.id();
    v1::Original original;
    original.set_kind(static_cast<v1::ThingKind>(kind));
    original.set_id(target.id());
    original.set_name(target.name());
    return found->second = originals_.Find(original);
  }

  // A thing of the file that was removed and put back is still that thing. Any other keeps its id,
  // unless the new export has taken that.
  uint32_t IdToAdd(ThingKind kind, const v1::Target& target) {
    const Thing thing{kind, target.id()};
    if (is_same_export_ || thing.id == 0 || thing.id >= kFirstAddedId) return thing.id;
    const auto original = export_->originals.find(thing.key());
    if (original != export_->originals.end() && original->second->name() == target.name()) {
      export_->added.erase(thing.key());
      if (const auto& id = FindOriginal(kind, target); id.ok()) return *id;
    }
    const bool is_taken = originals_.loaded().NameOf(thing) != nullptr;
    return export_->added[thing.key()] = is_taken ? --next_spare_id_ : thing.id;
  }

  absl::StatusOr<uint32_t> IdToUse(ThingKind kind, TargetRole role, const v1::Target& target) {
    const uint64_t key = Thing{kind, target.id()}.key();
    if (role != TargetRole::kTemplate) {
      if (not_added_.contains(key)) {
        return absl::NotFoundError(
            absl::StrCat("it needs ", DescribeTarget(kind, target), ", which is not added"));
      }
      if (const auto id = export_->added.find(key); id != export_->added.end()) return id->second;
    }
    const bool lasts = target.id() >= kFirstAddedId || target.id() == kPanoramaSunId;
    return lasts ? target.id() : FindOriginal(kind, target);
  }

  // Names are cleared, so that an edit never falls to a namesake of what it was made to.
  Step Aim(const v1::Edit& saved) {
    Step step{.saved = saved, .aimed = saved, .status = {}};
    step.aimed.clear_transient();
    ForEachTarget(step.aimed, [&](ThingKind kind, TargetRole role, v1::Target& target) {
      if (role == TargetRole::kAdded) {
        const uint64_t key = Thing{kind, target.id()}.key();
        step.status.ok() ? not_added_.erase(key) : not_added_.insert(key).second;
        if (step.status.ok()) target.set_id(IdToAdd(kind, target));
        return;
      }
      const absl::StatusOr<uint32_t> id = IdToUse(kind, role, target);
      step.status.Update(id.status());
      target.set_id(id.value_or(0));
      target.clear_name();
    });
    return step;
  }

  // What has been set again since an edit was skipped is no longer that edit's to set.
  void DropSuperseded(std::vector<Step>& steps) const {
    std::vector<Step> left;
    for (Step& step : steps) {
      const std::optional<Setting> setting = SettingOf(step.aimed);
      const auto newer = setting ? settings_.find(*setting) : settings_.end();
      if (newer == settings_.end() ||
          (DropValues(newer->second, step.aimed) && DropValues(newer->second, step.saved))) {
        left.push_back(std::move(step));
      }
    }
    steps = std::move(left);
  }

  // As when the lights were exported, and went into the scene's file.
  void NoteDoubledLights(std::span<const Step> steps) {
    std::set<std::string_view> names;
    for (const Light& light : originals_.loaded().scene.lights) names.insert(light.name);
    for (const Step& step : steps) {
      const v1::AddLight& added = step.saved.add_light();
      if (!step.status.ok() || added.id() < kFirstAddedId || !names.contains(added.name()))
        continue;
      Note(absl::StrCat(
          "the scene now has a light of the name that a saved edit adds, and both shine: ",
          DescribeEdit(step.saved)));
    }
  }

  void NoteWhatIsSet(const v1::EditRecord& record, std::span<Step> steps) {
    for (Step& step : steps) {
      if (!step.status.ok() || step.saved.has_set_access()) continue;
      if (const auto setting = SettingOf(step.aimed))
        settings_[*setting].merge(ValuesSetBy(step.aimed));
      if (is_same_export_) continue;
      if (step.saved.has_set_sky() && record.has_original_sky_nits()) {
        export_->sky_nits = &record.original_sky_nits();
      }
      ForEachTarget(step.saved, [&](ThingKind kind, TargetRole role, const v1::Target& target) {
        const bool is_set = role == TargetRole::kSubject || role == TargetRole::kAdded;
        if (!is_set || target.id() >= kFirstAddedId) return;
        export_->values_set[Thing{kind, target.id()}.key()].merge(ValuesSetBy(step.aimed));
      });
    }
  }

  // All at once is quickest. Halving finds those that are refused.
  void Apply(std::span<Step> steps) {
    v1::EditBatch batch;
    for (const Step& step : steps) {
      if (step.status.ok()) *batch.add_edits() = step.aimed;
    }
    if (batch.edits().empty()) return;
    const absl::Status status = editor_.Apply(batch, context_, nullptr);
    if (status.ok()) return;
    if (steps.size() == 1) return steps[0].status.Update(status);
    batch.Clear();
    Apply(steps.first(steps.size() / 2));
    Apply(steps.subspan(steps.size() / 2));
  }

  void KeepSkipped(const v1::EditRecord& record, std::span<Step> steps) {
    v1::EditRecord kept;
    std::set<uint64_t> keys;
    for (Step& step : steps) {
      if (step.status.ok()) continue;
      bool is_transient = step.saved.transient();
      ForEachTarget(step.saved, [&](ThingKind kind, TargetRole role, const v1::Target& target) {
        const uint64_t key = Thing{kind, target.id()}.key();
        is_transient |= dropped_.contains(key);
        if (role == TargetRole::kAdded && is_transient) dropped_.insert(key);
        keys.insert(key);
      });
      if (is_transient) continue;
      Note(absl::StrCat("a saved edit is skipped, and kept: ", DescribeEdit(step.saved), ": ",
                        step.status.message()));
      if (step.saved.has_set_sky() && record.has_original_sky_nits()) {
        *kept.mutable_original_sky_nits() = record.original_sky_nits();
      }
      *kept.add_edits() = std::move(step.saved);
    }
    if (kept.edits().empty()) return;
    report_.skipped_count += kept.edits_size();
    kept.set_skipped(true);
    kept.set_scene_fingerprint(record.scene_fingerprint());
    for (const uint64_t key : keys) {
      const auto original = export_->originals.find(key);
      if (original != export_->originals.end()) *kept.add_originals() = *original->second;
    }
    report_.kept.records.push_back(std::move(kept));
  }

  void Note(std::string line) {
    if (noted_.insert(line).second) report_.notes.push_back(std::move(line));
  }

  SceneEditor& editor_;
  EditContext& context_;
  Originals originals_;
  std::map<std::string, Export> exports_;  // By fingerprint.
  Export* export_ = nullptr;
  bool is_same_export_ = false;
  std::map<Setting, std::set<std::string>> settings_;  // The values that applied edits have set.
  absl::flat_hash_set<uint64_t> not_added_;
  absl::flat_hash_set<uint64_t> dropped_;
  uint32_t next_spare_id_ = kFirstAddedId;  // Counts down, far above any export's ids.
  absl::flat_hash_set<std::string> noted_;
  ReplayReport report_;
};

}  // namespace

ReplayReport ReplayEdits(const SavedEdits& edits, SceneEditor& editor, EditContext& context) {
  context.find_asset = FinderOf(edits.assets);
  Replayer replayer(editor, context);
  for (const v1::EditRecord& record : edits.records) replayer.Replay(record);
  return std::move(replayer).Finish();
}

SavedEdits EditsToCarryOver(const SceneEditor& editor, const ReplayReport& earlier) {
  SavedEdits edits = earlier.kept;
  v1::EditBatch own = editor.NetEdits();
  // A transient mesh, material or texture lasts while a lasting thing uses it.
  const SceneEditor lasting = editor.WithoutTransients();
  for (v1::Edit& edit : *own.mutable_edits()) {
    ForEachTarget(edit, [&](ThingKind kind, TargetRole role, const v1::Target& target) {
      if (role != TargetRole::kAdded) return;
      edit.set_transient(lasting.indexed().NameOf({kind, target.id()}) == nullptr);
    });
  }
  edits.records.insert(edits.records.begin(),
                       Originals(editor).Record(std::move(*own.mutable_edits())));
  for (const AssetRef& asset : editor.Assets()) edits.assets.push_back(asset);
  return edits;
}

}  // namespace remora
