// Where saved edits and a new export, or a flag, disagree about a value.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "remora/v1/saved_edits.pb.h"
#include "server/scene/editor.h"

namespace remora {

// A three-way merge, for an editor whose saved edits have been applied to another export.
struct Reconciliation {
  // A line for each value that the edits and the export have changed in different ways.
  std::vector<std::string> notes;
  // Gives the export's value to each that the edits have only put back as it was.
  v1::EditBatch restoring;
  // Sets the values that both have changed alike, in the terms of the earlier export. They are no
  // edit of this one, but must outlast it: a restart may go back to the earlier.
  v1::EditRecord agreed;

  // `id` is that of the original in the editor's scene, and `values` names what the edits set.
  void AddThing(const SceneEditor& editor, const v1::Original& original, uint32_t id,
                const std::set<std::string>& values);
  void AddSky(const SceneEditor& editor, const v1::Rgb& original_nits);
};

// A line for each scene flag whose effect the edits take back.
std::vector<std::string> OverriddenFlags(const SceneEditor& editor, const SceneOptions& flags);

}  // namespace remora
