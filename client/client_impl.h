// What lies behind remora::Client, for the rest of the library.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/container/inlined_vector.h"
#include "client/call_queue.h"
#include "client/conversions.h"
#include "client/edit/edit_queue.h"
#include "client/stream/session.h"
#include "remora/client.h"

struct RemoraUndo {
  std::optional<std::string> batch;  // A serialised EditBatch, unless it was too large to send.
};

namespace remora {

class OwnedScene;

inline constexpr uint32_t kDefaultTableSlots = 1 << 19;
inline constexpr uint32_t kMinTableSlots = 1 << 10;
inline constexpr uint32_t kMaxTableSlots = 1 << 22;

using ViewList = absl::InlinedVector<ViewRequest, REMORA_MAX_VIEWS>;

class Client::Impl {
 public:
  // Sets `options.table_cells` to suit `table_slots`.
  static absl::StatusOr<Client> Open(SessionOptions options,
                                     uint32_t table_slots = kDefaultTableSlots);

  Impl(std::unique_ptr<Session> session, uint32_t table_slots, uint32_t probe_slots,
       bool follows_scene, std::optional<std::string> proxy);

  [[nodiscard]] Session& session() const { return *session_; }
  [[nodiscard]] uint32_t table_slots() const { return table_slots_; }
  [[nodiscard]] uint32_t probe_slots() const { return probe_slots_; }  // Zero without reflections.
  [[nodiscard]] bool follows_scene() const { return follows_scene_; }

  // Each is null for a client without a server. A renewal does not wait behind measurements.
  [[nodiscard]] EditQueue* edits() const { return edits_.get(); }
  [[nodiscard]] CallQueue* measurements() const { return measurements_.get(); }
  [[nodiscard]] CallQueue* renewals() const { return renewals_.get(); }

  // Whether the light is settled in a scene that has all the edits that this client has applied.
  [[nodiscard]] bool IsSettled(const SessionState& state) const;

  // Blocks until `done` says so, and fails as Client::Wait does. `too_late` is the message of
  // DEADLINE_EXCEEDED. `sleep` returns early once `done` may have changed; by default it waits for
  // the session.
  absl::Status WaitUntil(const std::function<bool(const SessionState&)>& done, double timeout_s,
                         const char* too_late,
                         const std::function<void(std::chrono::milliseconds)>& sleep = {});

  absl::Status SetViews(const ViewList& views);
  [[nodiscard]] ViewList views() const;

  // Null until a server has told it.
  [[nodiscard]] std::shared_ptr<const OwnedScene> ServerScene();
  // Reads it from the baked file, which there must be, the first time.
  absl::StatusOr<std::shared_ptr<const OwnedScene>> FileScene();

  // False if a mirror is attached already.
  [[nodiscard]] bool AttachMirror() { return !mirrored_.exchange(true); }
  void DetachMirror() { mirrored_ = false; }

 private:
  const std::unique_ptr<Session> session_;
  const uint32_t table_slots_;
  const uint32_t probe_slots_;
  const bool follows_scene_;
  const std::optional<std::string> proxy_;  // That leads to the server, in words.
  std::atomic<bool> mirrored_ = false;

  const TicketBook tickets_;
  std::unique_ptr<EditQueue> edits_;
  std::unique_ptr<CallQueue> measurements_;
  std::unique_ptr<CallQueue> renewals_;

  mutable std::mutex views_mutex_;
  ViewList views_;

  std::mutex file_scene_mutex_;  // Held while the disk is read.
  std::shared_ptr<const OwnedScene> file_scene_;

  std::mutex scene_mutex_;
  std::shared_ptr<const OwnedScene> scene_;
};

// How to reach the server of `options`, which must have an address. Reads `ca_file`.
absl::StatusOr<ConnectionOptions> ServerOptions(const RemoraClientOptions& options);

inline Result<Ticket> ToTicket(absl::StatusOr<std::shared_ptr<Ticket::Impl>> issued) {
  if (!issued.ok()) return ToPublic(issued.status());
  return Ticket(*std::move(issued));
}

}  // namespace remora
