// What lies behind remora::Client, for the mirror and for our own programs.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "absl/container/inlined_vector.h"
#include "client/stream/session.h"
#include "remora/client.h"

namespace remora {

inline constexpr uint32_t kDefaultTableSlots = 1 << 19;
inline constexpr uint32_t kMinTableSlots = 1 << 10;
inline constexpr uint32_t kMaxTableSlots = 1 << 22;

using ViewList = absl::InlinedVector<ViewRequest, REMORA_MAX_VIEWS>;

class Client::Impl {
 public:
  // Sets `options.table_cells` to suit `table_slots`.
  static absl::StatusOr<Client> Open(SessionOptions options,
                                     uint32_t table_slots = kDefaultTableSlots);

  Impl(std::unique_ptr<Session> session, uint32_t table_slots)
      : session_(std::move(session)), table_slots_(table_slots) {}

  [[nodiscard]] Session& session() const { return *session_; }
  [[nodiscard]] uint32_t table_slots() const { return table_slots_; }

  absl::Status SetViews(const ViewList& views);
  [[nodiscard]] ViewList views() const;

  [[nodiscard]] std::shared_ptr<const RemoraScene> scene();

  // The revision of this client's last edit, which the stream may not have told of yet. Zero if
  // that was in another epoch.
  void NoteApplied(uint64_t epoch, uint64_t revision);
  [[nodiscard]] uint64_t applied_revision(uint64_t epoch);

  // False if a mirror is attached already.
  [[nodiscard]] bool AttachMirror() { return !mirrored_.exchange(true); }
  void DetachMirror() { mirrored_ = false; }

 private:
  const std::unique_ptr<Session> session_;
  const uint32_t table_slots_;
  std::atomic<bool> mirrored_ = false;

  mutable std::mutex views_mutex_;
  ViewList views_;

  std::mutex scene_mutex_;
  std::shared_ptr<const v1::SceneState> scene_state_;
  std::shared_ptr<const RemoraScene> scene_;  // Made from `scene_state_`.
  uint64_t applied_epoch_ = 0;  // Zero if no stream had begun, and then it is the first one's.
  uint64_t applied_revision_ = 0;
};

// How to reach the server of `options`, which must have an address. Reads `ca_file`.
absl::StatusOr<ConnectionOptions> ServerOptions(const RemoraClientOptions& options);

inline Status ToPublic(const absl::Status& status) {
  return {static_cast<RemoraCode>(status.code()), std::string(status.message())};
}

inline absl::Status ToAbsl(const Status& status) {
  return {static_cast<absl::StatusCode>(status.code()), status.message()};
}

inline vec3 ToGlm(RemoraFloat3 v) { return {v.x, v.y, v.z}; }
inline dvec3 ToGlm(RemoraDouble3 v) { return {v.x, v.y, v.z}; }
inline RemoraFloat3 ToPublic(vec3 v) { return {v.x, v.y, v.z}; }
inline RemoraDouble3 ToPublic(dvec3 v) { return {v.x, v.y, v.z}; }

// The unit vector along `v`, however long or short that is. Zero if it has no direction.
vec3 Direction(dvec3 v);

// A caller's timeout, which may be negative, infinite or NaN.
std::chrono::milliseconds ToTimeout(double timeout_s);

}  // namespace remora
