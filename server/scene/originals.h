// The things of a scene's file, described so that they can be found again in another export.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "remora/v1/saved_edits.pb.h"
#include "server/scene/editor.h"

namespace remora {

// The parent and the values of a thing that `scene` has.
v1::Original ValuesOf(const IndexedScene& scene, Thing thing);

// It remembers what it has looked up. Not thread-safe.
class Originals {
 public:
  explicit Originals(const SceneEditor& editor) : unedited_(editor.WithoutEdits()) {}

  [[nodiscard]] const IndexedScene& loaded() const { return unedited_.indexed_loaded(); }

  // Edits of this export, with the originals of all that they refer to.
  v1::EditRecord Record(google::protobuf::RepeatedPtrField<v1::Edit> edits);

  // The id in this export of a thing of another. A name that only one thing has in each decides.
  // Among namesakes and unnamed things, the one with the same parent, values and mesh does, or else
  // the one in the same place between unchanged neighbours. An original without values goes by its
  // name and its id.
  absl::StatusOr<uint32_t> Find(const v1::Original& original);

 private:
  struct Namesakes {
    std::vector<uint32_t> ids;                                          // Ascending.
    absl::flat_hash_map<std::string, std::vector<uint32_t>> by_values;  // Made when first needed.
  };

  v1::Original Describe(Thing thing);
  const v1::Original& DescribeContent(Thing thing);
  std::string NeighboursOf(ThingKind kind, const std::vector<uint32_t>& ids, size_t rank);
  Namesakes& NamesakesOf(ThingKind kind, const std::string& name);
  const std::vector<uint32_t>& WithValuesOf(const v1::Original& original, Namesakes& namesakes);

  SceneEditor unedited_;
  std::map<std::pair<ThingKind, std::string>, Namesakes> namesakes_;
  absl::flat_hash_map<uint64_t, v1::Original> described_;  // By Thing::key().
};

}  // namespace remora
