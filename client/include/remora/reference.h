// A picture that the server path-traces with no cache, to compare a preview or an engine to.
//
// Threads: any may call Read.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "remora/client.h"
#include "remora/reference_types.h"

namespace remora {

class Reference {
 public:
  // Refines the picture on a thread of its own, and starts over when the scene changes. Its sides
  // are from 1 to 8,192 pixels. Surfaces that the camera sees have glTF's metallic-roughness
  // materials, or are Lambertian with `matte`. It needs a server, and may outlive the client.
  static Result<Reference> Start(const Client& client, const RemoraSceneCamera& camera,
                                 uint32_t width, uint32_t height, bool matte);

  Reference(Reference&&) noexcept;
  Reference& operator=(Reference&&) noexcept;
  // Does not wait for the server.
  ~Reference();

  // Copies the picture so far: r, g and b in cd/m² for each pixel, with the top row first. An empty
  // span asks for the progress alone. It does not wait for the server. The error is that of the
  // last call to the server, such as a refused camera. After kRemoraUnavailable,
  // kRemoraDeadlineExceeded and kRemoraResourceExhausted the reference keeps trying.
  Result<RemoraReferenceProgress> Read(std::span<float> rgb_nits) const;

 private:
  class Impl;

  explicit Reference(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace remora
