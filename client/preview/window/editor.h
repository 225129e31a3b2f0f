// Sends edits to the server without holding up a frame, and keeps what it takes to undo them.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "client/preview/window/muting.h"
#include "remora/client.h"

namespace remora::preview {

class Editor {
 public:
  struct State {
    bool busy = false;      // Edits are on their way.
    uint64_t revision = 0;  // The world's, after the last that arrived.
    std::string undo;       // What Undo would take back. Empty if nothing.
    std::string redo;
    std::shared_ptr<const Solo> solo;  // Null unless a light is solo.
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
  // Zero is no gesture. The edit's names and its camera are copied.
  void Submit(const RemoraEdit& edit, std::string name, uint64_t gesture = 0);
  // Edits that name lights by id, and the solo that they lead to. Undo brings back the last one.
  void SubmitSolo(std::vector<RemoraEdit> edits, std::string name,
                  std::shared_ptr<const Solo> solo);
  void Undo();
  void Redo();
  // Waits until no edit is on its way.
  void Flush();
  // For a world that is no longer the one that was edited.
  void Forget();

  [[nodiscard]] State state() const;
  // What came of the edits that have arrived or failed since the last call.
  std::vector<Outcome> TakeOutcomes();

 private:
  enum class Kind : uint8_t { kEdit, kUndo, kRedo };
  struct Pointees;
  struct Step {
    Kind kind = Kind::kEdit;
    std::string name;
    uint64_t gesture = 0;
    std::vector<RemoraEdit> edits;  // Of kEdit.
    std::shared_ptr<const Pointees> pointees;
    // The solo after the step or, in the history, before it. Empty if the step leaves it alone.
    std::optional<std::shared_ptr<const Solo>> solo;
    std::shared_ptr<const RemoraUndo> undo;  // In the history: what takes the step back.

    [[nodiscard]] bool Continues(const Step& last) const {
      return kind == Kind::kEdit && last.kind == kind && gesture != 0 && last.gesture == gesture &&
             last.name == name;
    }
  };

  void Enqueue(Step step);
  void Work();
  void Send(Step step, std::unique_lock<std::mutex>& lock);

  Client& client_;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::condition_variable sent_;
  std::deque<Step> queue_;
  std::vector<Step> undo_;
  std::vector<Step> redo_;
  std::vector<Outcome> outcomes_;
  std::shared_ptr<const Solo> solo_;
  uint64_t revision_ = 0;
  bool sending_ = false;
  bool closing_ = false;
  std::thread worker_;
};

}  // namespace remora::preview
