// Finds the spots that lie inside solids or in sealed voids, where nobody looks.
//
// The little light that gets in there is rare, and so noisy. A world gives its paths to the
// noisiest cells, and would spend most of a bake on those.
#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "server/bake/store.h"
#include "server/world/world.h"

namespace remora {

class Device;
class DeviceScene;

class HiddenSpots {
 public:
  // It keeps a copy of the scene in host memory, to cast rays in.
  static absl::StatusOr<std::unique_ptr<HiddenSpots>> Create(const Scene& scene,
                                                             const Lattice& lattice);
  ~HiddenSpots();

  // Removes those that the store shows to be black, or that it shows to be dim and that lie behind
  // surfaces. So a lit room stays, even if its walls were modelled inside out. Told to stop, it
  // leaves the rest.
  void RemoveFrom(std::vector<Spot>& spots, const BakeStore& store,
                  const KeepGoing& keep_going) const;

 private:
  explicit HiddenSpots(const Lattice& lattice);

  Lattice lattice_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<DeviceScene> scene_;
};

}  // namespace remora
