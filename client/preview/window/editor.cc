#include "client/preview/window/editor.h"

#include <google/protobuf/util/json_util.h>

#include "proto/files/cache_file.h"
#include "remora/v1/scene.pb.h"

namespace remora::preview {
namespace {

constexpr std::chrono::seconds kEditTimeout(15);

}  // namespace

Editor::Editor(std::shared_ptr<Connection> connection)
    : connection_(std::move(connection)), worker_([this] { Work(); }) {}

Editor::~Editor() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  wake_.notify_one();
  worker_.join();
}

void Editor::Submit(const v1::Edit& edit, std::string name, uint64_t gesture) {
  v1::EditBatch batch;
  *batch.add_edits() = edit;
  Enqueue({Kind::kEdit, batch.SerializeAsString(), std::move(name), gesture});
}

void Editor::Undo() { Enqueue({Kind::kUndo}); }
void Editor::Redo() { Enqueue({Kind::kRedo}); }

void Editor::Enqueue(Step step) {
  const std::scoped_lock lock(mutex_);
  if (!queue_.empty() && step.Continues(queue_.back())) queue_.pop_back();
  queue_.push_back(std::move(step));
  wake_.notify_one();
}

void Editor::Forget() {
  const std::scoped_lock lock(mutex_);
  queue_.clear();
  undo_.clear();
  redo_.clear();
  revision_ = 0;
}

Editor::State Editor::state() const {
  const std::scoped_lock lock(mutex_);
  return {sending_ || !queue_.empty(), revision_, undo_.empty() ? "" : undo_.back().name,
          redo_.empty() ? "" : redo_.back().name};
}

std::vector<Editor::Outcome> Editor::TakeOutcomes() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(outcomes_, {});
}

void Editor::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [this] { return closing_ || !queue_.empty(); });
    if (queue_.empty()) return;
    Step step = std::move(queue_.front());
    queue_.pop_front();
    Send(std::move(step), lock);
  }
}

void Editor::Send(Step step, std::unique_lock<std::mutex>& lock) {
  std::vector<Step>& source = step.kind == Kind::kUndo ? undo_ : redo_;
  std::vector<Step>& inverses = step.kind == Kind::kUndo ? redo_ : undo_;
  if (step.kind != Kind::kEdit) {
    if (source.empty()) return;
    step.batch = source.back().batch;
    step.name = source.back().name;
  }
  v1::EditBatch batch;
  batch.ParseFromString(step.batch);
  v1::EditResult result;
  sending_ = true;
  lock.unlock();
  const absl::Status status = connection_->Request("Edit", batch, &result, kEditTimeout);
  lock.lock();
  sending_ = false;

  Outcome& outcome = outcomes_.emplace_back(Outcome{status});
  // A step that never reached the server can be tried again. One that it refused is dropped.
  if (absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status)) {
    queue_.clear();
    return;
  }
  if (step.kind != Kind::kEdit && !source.empty()) source.pop_back();
  if (!status.ok()) return;
  revision_ = result.revision();
  if (step.kind == Kind::kEdit && result.ids_size() == 1) {
    if (batch.edits(0).has_add_light()) outcome.new_light = result.ids(0);
    if (batch.edits(0).has_copy_node()) outcome.new_node = result.ids(0);
  }
  if (step.kind == Kind::kEdit) redo_.clear();
  if (!inverses.empty() && step.Continues(inverses.back())) return;
  step.batch = result.undo().SerializeAsString();
  inverses.push_back(std::move(step));
}

absl::Status SaveEdits(const v1::SceneState& state, const std::filesystem::path& path) {
  v1::EditsFile file;
  file.set_version(1);
  *file.mutable_edits() = state.edits();
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(file, &json, options).ok()) {
    return absl::InternalError("the edits can't be written as JSON");
  }
  return WriteFileAtomically(path, json);
}

}  // namespace remora::preview
