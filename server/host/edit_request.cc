#include "server/host/edit_request.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/transport/edit_limits.h"
#include "server/host/log.h"
#include "server/scene/edit_targets.h"
#include "server/scene/replay.h"

namespace remora {
namespace {

// What a gRPC client receives unless it is told otherwise, less room for an error of saving. The
// server would not take a longer undo back either.
constexpr size_t kMaxResultBytes = (4 << 20) - 4096;

// Those that remove content count too, so that a prepared batch finds the same places free when the
// tick applies it.
bool ConcernsContent(const v1::Edit& edit) {
  const v1::SetMaterial& material = edit.set_material();
  const v1::SetSky& sky = edit.set_sky();
  return edit.has_add_material() || edit.has_remove_material() || edit.has_add_texture() ||
         edit.has_set_texture() || edit.has_remove_texture() || edit.has_add_mesh() ||
         edit.has_set_mesh() || edit.has_remove_mesh() || edit.has_add_model() ||
         edit.has_reset() || edit.remove_node().with_content() ||
         material.has_base_color_texture() || material.has_emission_texture() ||
         material.has_metallic_roughness_texture() ||
         // These may take the sun out of a panorama.
         sky.extract_sun() || sky.panorama() || sky.has_panorama_asset();
}

struct EditRequest {
  Roster::Visit visit;
  EditContext context;
  v1::EditResult result;
  bool was_tried = false;
};

// Assets that wait for an edit or an undo give way to a batch that needs their memory.
bool MakeRoom(AssetStore& assets, const v1::EditBatch& batch) {
  std::vector<AssetRef> named;
  for (const v1::Edit& edit : batch.edits()) {
    for (const std::string& id : AssetsOf(edit)) named.push_back(assets.Find(id));
  }
  return assets.DropAllUnused();
}

// A result that is too large to receive would make a batch that is applied look as if it failed.
void Abridge(v1::EditResult& result) {
  if (result.ByteSizeLong() <= kMaxResultBytes) return;
  result.set_abridged(true);
  result.clear_applied();
  if (result.ByteSizeLong() > kMaxResultBytes) result.clear_undo();
}

absl::StatusOr<v1::EditResult> Refused(const v1::EditBatch& batch, const absl::Status& status) {
  if (batch.number() == 0) return status;
  v1::EditResult result;
  result.mutable_refusal()->set_code(static_cast<uint32_t>(status.code()));
  result.mutable_refusal()->set_message(ValidUtf8(std::string(status.message())));
  return result;
}

}  // namespace

void SubmitEdits(HostedWorld& world, const Actor& actor, const v1::EditBatch& batch,
                 Roster::Answer answer) {
  if (std::cmp_greater(batch.edits_size(), edit_limits::kBatchEdits)) {
    return answer(Refused(
        batch, absl::ResourceExhaustedError(absl::StrCat("the batch has more than the limit of ",
                                                         edit_limits::kBatchEdits, " edits"))));
  }
  if (batch.number() != 0 && actor.lease.empty()) {
    return answer(absl::InvalidArgumentError("a numbered batch needs the header remora-client"));
  }
  Roster& roster = world.roster();
  const auto request = std::make_shared<EditRequest>();
  request->context.actor = actor;
  request->context.find_asset = [&assets = world.assets()](std::string_view id) {
    return assets.Find(id);
  };
  if (!actor.lease.empty()) {
    request->visit = roster.Enter(actor);
    if (std::ranges::any_of(batch.edits(), &v1::Edit::transient))
      roster.NoteTransients(actor.lease);
  }
  if (batch.number() != 0) {
    if (!roster.Begin(actor.lease, batch.number(), std::move(answer))) return;
    answer = [&roster, lease = actor.lease](const auto& outcome) { roster.End(lease, outcome); };
  }

  const auto apply = [request, &world, &batch](SceneSnapshot& scene) {
    request->was_tried = true;
    absl::Status status = scene.editor.Apply(batch, request->context, &request->result);
    if (IsOverBudget(status) && MakeRoom(world.assets(), batch)) {
      status = scene.editor.Apply(batch, request->context, &request->result);
    }
    if (status.ok() && std::ranges::any_of(batch.edits(), &v1::Edit::has_reset)) {
      scene.replayed = std::make_shared<const ReplayReport>();
    }
    return status;
  };
  const auto done = [request, &world, &batch, answer](const absl::StatusOr<uint64_t>& revision) {
    if (revision.ok()) {
      request->result.set_revision(*revision);
      Abridge(request->result);
      return world.Acknowledge(*revision, batch.wait_for_save(), [=](const absl::Status& saving) {
        request->result.set_save_error(ValidUtf8(std::string(saving.message())));
        answer(std::move(request->result));
      });
    }
    const bool is_final = request->was_tried && !absl::IsUnavailable(revision.status());
    answer(is_final ? Refused(batch, revision.status()) : revision.status());
  };
  world.Change({apply, done, std::ranges::any_of(batch.edits(), ConcernsContent)});
}

}  // namespace remora
