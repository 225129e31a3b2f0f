// The streaming half of the library. It needs no Vulkan: see mirror.h for the GPU's half.
//
// Threads: any thread may call any method at any time. The network and the decoder run on the
// library's own threads. Only Open, Flush, Undo and the methods whose names begin with Apply or
// Wait block.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "remora/scene_types.h"
#include "remora/status.h"
#include "remora/ticket.h"
#include "remora/types.h"

namespace remora {

// What came of a batch of edits.
struct EditReceipt {
  uint64_t revision = 0;                   // The world's first that has the batch.
  std::vector<uint32_t> ids;               // For each edit, the id of what it made or touched.
  std::shared_ptr<const RemoraUndo> undo;  // For Client::Undo.
  std::vector<std::string> warnings{};     // As in RemoraOutcome.
};

// Holds the cells around its views in host memory and keeps them fresh. When the connection is
// lost it keeps what it has, and reconnects by itself.
class Client {
 public:
  // Reads a baked file's index, but does not wait for a server: see state() and status().
  static Result<Client> Open(const RemoraClientOptions& options);

  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  ~Client();  // Waits for no server, and cancels the tickets that are not done: see Flush.

  // Replaces the views, of which there are REMORA_MAX_VIEWS at most. Call it every frame.
  Status SetViews(std::span<const RemoraView> views);
  Status SetView(const RemoraView& view) { return SetViews({&view, 1}); }

  // Replaces the points that are kept lit whether or not a view sees them.
  Status SetSpots(std::span<const RemoraSpot> spots);

  // Changes the rate that the server may send. Zero is the default.
  void SetBytesPerSecond(uint32_t bytes_per_s);

  // Queue a batch for the server. Samples are of the world at `revision`, and the server drops
  // them unless that is its present one: see state().latest_revision. They need a contributor's
  // token.
  Status SubmitRays(std::span<const RemoraRay> rays);
  Status SubmitSamples(std::span<const RemoraLightSample> samples, uint64_t revision);

  // Copies a batch of edits and returns at once. The server applies all of it or none, for
  // everyone, after this client's earlier edits. The light has caught up once state().lit_revision
  // reaches the ticket's revision. It takes a player's or an editor's token.
  //
  // The batch waits out a lost connection, a rate limit and a lapsed token, and applies once. If
  // the server restarts while it is under way, its ticket is kRemoraAborted, as nobody can tell.
  // The call itself fails for a null pointer or a bad index, with kRemoraOutOfRange past a limit,
  // and with kRemoraResourceExhausted while 16,384 batches or 1 GiB wait, or 65,536 tickets exist.
  Result<Ticket> Queue(std::span<const RemoraEdit> edits);
  Result<Ticket> Queue(const RemoraEdit& edit) { return Queue({&edit, 1}); }

  // Like Queue, to move and to pose any number of nodes in every frame. A node's newest values
  // replace those that have not been sent, and calls that are merged so share an outcome. They go
  // ahead of queued edits that don't concern their nodes, such as an upload. A node that is gone
  // or not the caller's is skipped, and holds up no other.
  Result<Ticket> SetTransforms(std::span<const RemoraTransform> transforms);
  Result<Ticket> SetTransform(const RemoraTransform& transform) {
    return SetTransforms({&transform, 1});
  }
  Result<Ticket> SetPoses(std::span<const RemoraNodePose> poses);

  // The first error that queued edits or motion have met since the last call, for a caller that
  // drops its tickets. Failing that, a refusal of the token or the world that keeps them waiting.
  Status TakeEditError();

  // Blocks until the server has answered all that was queued before the call. It fails as Wait
  // does, and not for an edit that was refused.
  Status Flush(double timeout_s) const;

  // Like Queue, but it blocks and returns the world's new revision. It tries only once: after
  // kRemoraUnavailable or kRemoraDeadlineExceeded, the edits may or may not have been applied.
  // `ids`, unless empty, has a place for each edit, and gets the id of what it made or touched.
  Result<uint64_t> Apply(std::span<const RemoraEdit> edits, std::span<uint32_t> ids = {},
                         double timeout_s = 10);
  Result<uint64_t> Apply(const RemoraEdit& edit) { return Apply({&edit, 1}); }

  // Like Apply, for an editor that keeps a history. A server that keeps its edits in a file answers
  // once it has saved the batch.
  Result<EditReceipt> ApplyUndoable(std::span<const RemoraEdit> edits, double timeout_s = 10);

  // Takes a batch back, as a new edit: it restores the values that the batch changed, and what it
  // removed. The receipt's own `undo` is the redo, and its `ids` is empty. Drop your records when
  // state().epoch or the scene's `fingerprint` changes. A step whose record would be over 4 MiB
  // can't be taken back, which is kRemoraResourceExhausted.
  Result<EditReceipt> Undo(const RemoraUndo& undo, double timeout_s = 10);

  // The server's lights, nodes, materials and sky, with everyone's edits. Null until a server has
  // told them. The object never changes: a new one follows an edit. While edits go on, new ones
  // take about a twelfth of the byte rate and skip revisions. It is never older than
  // state().revision.
  [[nodiscard]] std::shared_ptr<const RemoraScene> scene() const;

  // Blocks until there is a scene other than `known`, which is null or one that this client gave
  // and that is still held. It fails as Wait does. A client with no address reads the scene from
  // its baked file, and that is kRemoraNotFound unless the file was baked with its meshes.
  Result<std::shared_ptr<const RemoraScene>> WaitForScene(double timeout_s,
                                                          const RemoraScene* known = nullptr) const;

  // What remora.glsl's RemoraSampleAt gives there, computed on the CPU. A zero `shading_normal`
  // means the spot's own, or for a spot in mid-air the mean over all directions.
  [[nodiscard]] RemoraReading Lookup(const RemoraSpot& spot,
                                     RemoraFloat3 shading_normal = {}) const;

  // What remora.glsl's RemoraReflectAt gives there, computed on the CPU: the radiance in cd/m² that
  // arrives from `direction`, of any length, filtered for a glTF `roughness`. A client that was
  // opened without `reflections` has only the cells' blurred light to give.
  [[nodiscard]] RemoraFloat3 Reflect(const RemoraSpot& spot, RemoraFloat3 direction,
                                     float roughness) const;

  // Has the server trace the light that comes straight from punctual lights, with shadows, to
  // 65,536 spots at most. It adds to what Lookup gives. A zero normal asks for the mean over all
  // directions. It does not wait for queued edits: the ticket tells the revision that was traced.
  // A lost connection fails the ticket. 64 measurements may wait at once.
  Result<Ticket> MeasureDirect(std::span<const RemoraSpot> spots);

  // The same in lux for each spot, once all that was queued has been answered.
  Result<std::vector<RemoraFloat3>> WaitForDirect(std::span<const RemoraSpot> spots,
                                                  double timeout_s);

  // The footprint that the views have at a point: the finest that they keep lit there.
  [[nodiscard]] float FootprintAt(RemoraDouble3 position_m) const;

  [[nodiscard]] RemoraClientState state() const;

  // Hands the stream a token of the same subject and role, before its own expires. Once the ticket
  // is done, calls and reconnects use it, even if the server could not be reached. If the server
  // refuses it, as kRemoraUnauthenticated or kRemoraPermissionDenied, the old one stays.
  Result<Ticket> RenewToken(const char* token);

  // Why the source is not delivering, if it is not. The client keeps trying. Once it has met a
  // damaged page of its baked file, this stays kRemoraDataLoss, and the other pages still give
  // their light. With an address too, the message names that damage until the server makes up for
  // it.
  Status status() const;

  // Blocks until the light that this client wants is settled, as for a loading screen. Things that
  // move elsewhere don't delay it. That light has all the edits that this client had made or
  // queued and, time allowing, all that it had heard of when the call began.
  //
  // An error that won't pass, such as a refused token, ends the wait at once. At the timeout it is
  // kRemoraUnavailable if the server can't be reached, and otherwise kRemoraDeadlineExceeded. Set a
  // view or a spot first: a client that has asked for no light may never settle. With a damaged
  // baked file and no address, it waits for the sound pages and is then kRemoraDataLoss.
  Status Wait(double timeout_s) const;

  // Blocks until the source has answered, after which state() has its cell size and its lattice's
  // origin. A baked file has answered from the start. It fails as Wait does.
  Status WaitForSource(double timeout_s) const;

  // Not for callers.
  class Impl;
  explicit Client(std::shared_ptr<Impl> impl);
  [[nodiscard]] const std::shared_ptr<Impl>& impl() const { return impl_; }

 private:
  std::shared_ptr<Impl> impl_;
};

// Writes all the edits that `scene` has, everyone's, as the JSON file that remora-server and
// remora-bake load with --edits. `scene` is one that a client gave. If the edits added content,
// this blocks to fetch it from that client's server, as the file holds it too. A file at `path` is
// replaced only once the new one is complete.
Status SaveEdits(const RemoraScene& scene, const char* path);

}  // namespace remora
