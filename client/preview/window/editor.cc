#include "client/preview/window/editor.h"

#include <utility>

#include "client/conversions.h"

namespace remora::preview {
namespace {

// Longer keeps the panels waiting for a server that has hung. Shorter gives up on an edit that
// rebuilds a large scene.
constexpr double kEditTimeoutS = 15;

}  // namespace

Editor::Editor(Client& client) : client_(client), worker_([this] { Work(); }) {}

Editor::~Editor() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  wake_.notify_one();
  worker_.join();
}

void Editor::Submit(const RemoraEdit& edit, std::string name, uint64_t gesture) {
  Enqueue(
      {Kind::kEdit, std::move(name), gesture, edit, edit.new_name != nullptr ? edit.new_name : ""});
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
    step.undo = source.back().undo;
    step.name = source.back().name;
  }
  step.edit.new_name = step.new_name.c_str();
  sending_ = true;
  lock.unlock();
  const Result<EditReceipt> receipt = step.kind == Kind::kEdit
                                          ? client_.ApplyUndoable({&step.edit, 1}, kEditTimeoutS)
                                          : client_.Undo(*step.undo, kEditTimeoutS);
  const absl::Status status = ToAbsl(receipt.status());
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
  revision_ = receipt->revision;
  if (!receipt->warnings.empty()) outcome.status = absl::DataLossError(receipt->warnings.back());
  if (step.edit.kind == kRemoraAddLight) outcome.new_light = receipt->ids[0];
  if (step.edit.kind == kRemoraCopyNode) outcome.new_node = receipt->ids[0];
  if (step.kind == Kind::kEdit) redo_.clear();
  if (!inverses.empty() && step.Continues(inverses.back())) return;
  step.undo = receipt->undo;
  inverses.push_back(std::move(step));
}

}  // namespace remora::preview
