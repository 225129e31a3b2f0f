// Fetches a scene's geometry and images, for a program that draws the server's own scene: an
// editor, a viewer, or a debug view of what the server traces.
//
// Threads: one at a time may call Fetch, which blocks. Any may call progress and Cancel meanwhile.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "remora/client.h"
#include "remora/content_types.h"

namespace remora {

class AssetLoader {
 public:
  // Takes one asset, whose arrays are valid only during the call. An error ends the fetch.
  using Receiver = std::function<Status(const RemoraAsset&)>;

  // Loads from the client's server or, if it has no address, from its baked file. The loader may
  // outlive the client.
  explicit AssetLoader(const Client& client);

  AssetLoader(AssetLoader&&) noexcept;
  AssetLoader& operator=(AssetLoader&&) noexcept;
  ~AssetLoader();

  // Calls `receive` on this thread once for each of `assets`, in any order. They are indices into
  // `scene.content->assets`, and `scene` is one that the client gave. The error is that of
  // `receive`, or kRemoraDataLoss for damaged data, or kRemoraNotFound if the server has replaced
  // the scene meanwhile, or kRemoraUnavailable if it can't be reached.
  Status Fetch(const RemoraScene& scene, std::span<const uint32_t> assets, const Receiver& receive);

  // The share of the present fetch's bytes that has arrived, from 0 to less than 1. It is 1 while
  // nothing is being fetched.
  [[nodiscard]] float progress() const;

  // Makes the present fetch and all later ones fail with kRemoraCancelled, without waiting for the
  // server.
  void Cancel();

 private:
  class Impl;

  std::unique_ptr<Impl> impl_;
};

}  // namespace remora
