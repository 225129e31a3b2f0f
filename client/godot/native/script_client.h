// What stands behind the class RemoraClient. extension.cc lists its methods as scripts see them,
// and remora/client.h has their contracts. None waits for the network.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "client/godot/native/variant.h"
#include "remora/remora_host.h"

namespace remora::godot {

// For one thread at a time. Bad arguments throw std::invalid_argument, and so does every method
// but the first four while the client is closed.
class ScriptClient {
 public:
  // The keys are RemoraClientOptions' fields. Returns an error, or nothing.
  std::string Open(const Variant& options);
  void Close();
  [[nodiscard]] std::string Status() const;
  [[nodiscard]] Variant State() const;

  void SetViews(const Variant& views);
  void SetSpots(const Variant& spots);
  [[nodiscard]] Variant Lookup(const Variant& spot) const;
  // The host mirror's changes, as rows of 16 bytes.
  Variant Update(const Variant& origin);

  // These return a ticket, whose outcome also tells of a call that failed at once.
  int64_t Queue(const Variant& edits);
  int64_t SetTransforms(const Variant& transforms);
  int64_t SetPoses(const Variant& poses);
  int64_t MeasureDirect(const Variant& spots);
  // Empty until the ticket is done. After that, the ticket is forgotten.
  Variant TakeOutcome(int64_t ticket);
  // Forgets a ticket whose outcome is not wanted. That cancels nothing.
  void DropTicket(int64_t ticket) { calls_.erase(ticket); }

  // That of the scene which the two below search, or -1 until a server has told one.
  [[nodiscard]] int64_t SceneRevision() const;
  // The names by id of the scene's things of one kind, if they begin with `prefix`.
  [[nodiscard]] Variant Find(const Variant& kind, const std::string& prefix) const;
  // The same for the first node that shows a mesh and that no player owns, if any.
  [[nodiscard]] Variant FirstMeshNode() const;

 private:
  template <auto Release>
  struct Releaser {
    void operator()(auto* handle) const { Release(handle); }
  };
  using Scene = std::unique_ptr<const RemoraScene, Releaser<remora_scene_release>>;

  struct Call {
    std::unique_ptr<RemoraTicket, Releaser<remora_ticket_release>> ticket;
    RemoraCode code = kRemoraOk;  // Of the call itself.
    std::string error;
  };

  [[nodiscard]] RemoraClient* client() const;
  [[nodiscard]] Scene AcquireScene() const;
  template <typename Items, typename Function>
  int64_t Start(Function function, const Items& items);

  std::unique_ptr<RemoraClient, Releaser<remora_client_close>> client_;
  std::unique_ptr<RemoraHostMirror, Releaser<remora_host_mirror_destroy>> mirror_;
  std::unordered_map<int64_t, Call> calls_;
  int64_t last_ticket_ = 0;
};

}  // namespace remora::godot
