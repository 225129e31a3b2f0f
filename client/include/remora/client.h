// The streaming half of the library. It needs no Vulkan: see mirror.h for the GPU's half.
//
// Threads: any thread may call any method at any time. The network and the decoder run on the
// library's own threads. Only Open, the edits and the methods whose names begin with Wait block.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "remora/scene_types.h"
#include "remora/status.h"
#include "remora/types.h"

namespace remora {

// What came of a batch of edits.
struct EditReceipt {
  uint64_t revision = 0;                   // The world's first that has the batch.
  std::vector<uint32_t> ids;               // For each edit, the id of what it made or touched.
  std::shared_ptr<const RemoraUndo> undo;  // For Client::Undo.
};

// Holds the cells around its views in host memory and keeps them fresh. When the connection is
// lost it keeps what it has, and reconnects by itself.
class Client {
 public:
  // Reads a baked file's index, but does not wait for a server: see state() and status().
  static Result<Client> Open(const RemoraClientOptions& options);

  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  ~Client();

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

  // Applies all the edits or none, for everyone, and returns the world's new revision. The light
  // has caught up once state().lit_revision reaches it. Needs an editor's token.
  // `ids`, unless empty, has a place for each edit, and gets the id of what it made or touched.
  Result<uint64_t> Apply(std::span<const RemoraEdit> edits, std::span<uint32_t> ids = {},
                         double timeout_s = 10);
  Result<uint64_t> Apply(const RemoraEdit& edit) { return Apply({&edit, 1}); }

  // Like Apply, for an editor that keeps a history.
  Result<EditReceipt> ApplyUndoable(std::span<const RemoraEdit> edits, double timeout_s = 10);

  // Takes a batch back, as a new edit: it restores the values that the batch changed, and what it
  // removed. The receipt's own `undo` is the redo, and its `ids` is empty. Drop your records when
  // state().epoch or the scene's `fingerprint` changes.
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

  // The footprint that the views have at a point: the finest that they keep lit there.
  [[nodiscard]] float FootprintAt(RemoraDouble3 position_m) const;

  [[nodiscard]] RemoraClientState state() const;

  // Why the source is not delivering, if it is not. The client keeps trying.
  Status status() const;

  // Blocks until the light that this client wants is settled, as for a loading screen. Things that
  // move elsewhere don't delay it. That light has all of this client's own edits and, time
  // allowing, all that it had heard of when the call began.
  //
  // An error that won't pass, such as a refused token, ends the wait at once. At the timeout it is
  // kRemoraUnavailable if the server can't be reached, and otherwise kRemoraDeadlineExceeded. Set a
  // view or a spot first: a client that has asked for no light may never settle.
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
// remora-bake load with --edits. `scene` is one that a client gave. A file at `path` is replaced
// only once the new one is complete.
Status SaveEdits(const RemoraScene& scene, const char* path);

}  // namespace remora
