#include "client/preview/window/editor.h"

#include <utility>

#include "client/conversions.h"

namespace remora::preview {
namespace {

// Longer keeps the panels waiting for a server that has hung. Shorter gives up on an edit that
// rebuilds a large scene.
constexpr double kEditTimeoutS = 15;

}  // namespace

// What an edit points to, which the caller need not keep.
struct Editor::Pointees {
  std::string name;
  std::string new_name;
  std::string camera_name;
  RemoraSceneCamera camera;
};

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
  const auto kept = std::make_shared<Pointees>();
  const auto keep = [](const char*& text, std::string& copy) {
    if (text != nullptr) text = copy.assign(text).c_str();
  };
  RemoraEdit own = edit;
  keep(own.name, kept->name);
  keep(own.new_name, kept->new_name);
  if (edit.camera != nullptr) {
    own.camera = &(kept->camera = *edit.camera);
    keep(kept->camera.name, kept->camera_name);
  }
  Enqueue({Kind::kEdit, std::move(name), gesture, {own}, kept});
}

void Editor::SubmitSolo(std::vector<RemoraEdit> edits, std::string name,
                        std::shared_ptr<const Solo> solo) {
  Enqueue({.name = std::move(name), .edits = std::move(edits), .solo = std::move(solo)});
}

void Editor::Undo() { Enqueue({Kind::kUndo}); }
void Editor::Redo() { Enqueue({Kind::kRedo}); }

void Editor::Enqueue(Step step) {
  const std::scoped_lock lock(mutex_);
  if (!queue_.empty() && step.Continues(queue_.back())) queue_.pop_back();
  queue_.push_back(std::move(step));
  wake_.notify_one();
}

void Editor::Flush() {
  std::unique_lock lock(mutex_);
  sent_.wait(lock, [this] { return !sending_ && queue_.empty(); });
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
          redo_.empty() ? "" : redo_.back().name, solo_};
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
    sent_.notify_all();
  }
}

void Editor::Send(Step step, std::unique_lock<std::mutex>& lock) {
  std::vector<Step>& source = step.kind == Kind::kUndo ? undo_ : redo_;
  std::vector<Step>& inverses = step.kind == Kind::kUndo ? redo_ : undo_;
  if (step.kind != Kind::kEdit) {
    if (source.empty()) return;
    step.undo = source.back().undo;
    step.name = source.back().name;
    step.solo = source.back().solo;
  }
  sending_ = true;
  lock.unlock();
  const Result<EditReceipt> receipt = step.kind == Kind::kEdit
                                          ? client_.ApplyUndoable(step.edits, kEditTimeoutS)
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
  for (size_t i = 0; i < step.edits.size(); ++i) {
    if (step.edits[i].kind == kRemoraAddLight) outcome.new_light = receipt->ids[i];
    if (step.edits[i].kind == kRemoraCopyNode) outcome.new_node = receipt->ids[i];
  }
  if (step.solo) std::swap(*step.solo, solo_);
  if (step.kind == Kind::kEdit) redo_.clear();
  if (!inverses.empty() && step.Continues(inverses.back())) return;
  step.undo = receipt->undo;
  inverses.push_back(std::move(step));
}

}  // namespace remora::preview
