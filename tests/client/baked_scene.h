// Baked files with light of the test's choosing, which take no tracing to make.
#pragma once

#include <span>
#include <string>

#include "proto/files/cache_file.h"
#include "remora/v1/scene.pb.h"
#include "server/scene/exporter.h"

namespace remora::test {

// A settled cell whose light is the same at every normal.
inline KeyedCell EvenCell(ivec3 cell, int level, int facing, vec3 lux) {
  return {JoinKey(RemoraKey(cell, level, facing)),
          RemoraMakeCell(RemoraPackLight(lux, vec3(0)), uvec3(0), kRemoraPresent | kRemoraSettled)};
}

// Writes a file that has these cells and the scene's meshes.
inline absl::Status WriteBakedScene(const Scene& scene, std::span<const KeyedCell> cells,
                                    const Lattice& lattice, const std::string& path) {
  const SceneEditor editor(scene);
  const absl::StatusOr<v1::PackedScene> packed = SceneExporter(editor).PackAll(editor, 0);
  if (!packed.ok()) return packed.status();
  CacheWriter writer({lattice, editor.fingerprint()});
  writer.AddCells(cells);
  writer.SetAttachment(kPreviewAttachment, packed->SerializeAsString());
  return writer.Commit(path);
}

}  // namespace remora::test
