// Sends edits to the server without holding up a frame, and keeps what it takes to undo them.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "remora/client.h"

namespace remora::preview {

class Editor {
 public:
  struct State {
    bool busy = false;      // Edits are on their way.
    uint64_t revision = 0;  // The world's, after the last that arrived.
    std::string undo;       // What Undo would take back. Empty if nothing.
    std::string redo;
  };
  struct Outcome {
    absl::Status status;
    uint32_t new_light = 0;  // The id of what the edit added.
    uint32_t new_node = 0;
  };

  // `client` must outlive it.
  explicit Editor(Client& client);
  Editor(const Editor&) = delete;
  Editor& operator=(const Editor&) = delete;
  ~Editor();  // Sends what is waiting.

  // Edits in a row with the same `name` and `gesture`, as a drag makes them, must set the same
  // properties. They are undone in one step, and one that has to wait is replaced by the next.
  // The edit names its target by id.
  void Submit(const RemoraEdit& edit, std::string name, uint64_t gesture);
  void Undo();
  void Redo();
  // For a world that is no longer the one that was edited.
  void Forget();

  [[nodiscard]] State state() const;
  // What came of the edits that have arrived or failed since the last call.
  std::vector<Outcome> TakeOutcomes();

 private:
  enum class Kind : uint8_t { kEdit, kUndo, kRedo };
  struct Step {
    Kind kind = Kind::kEdit;
    std::string name;
    uint64_t gesture = 0;
    RemoraEdit edit;       // Of kEdit.
    std::string new_name;  // The text of `edit.new_name`, which the caller need not keep.
    std::shared_ptr<const RemoraUndo> undo;  // In the history: what takes the step back.

    [[nodiscard]] bool Continues(const Step& last) const {
      return kind == Kind::kEdit && last.kind == kind && last.gesture == gesture &&
             last.name == name;
    }
  };

  void Enqueue(Step step);
  void Work();
  void Send(Step step, std::unique_lock<std::mutex>& lock);

  Client& client_;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Step> queue_;
  std::vector<Step> undo_;
  std::vector<Step> redo_;
  std::vector<Outcome> outcomes_;
  uint64_t revision_ = 0;
  bool sending_ = false;
  bool closing_ = false;
  std::thread worker_;
};

}  // namespace remora::preview
