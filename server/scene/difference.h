// The edits that lie between two states of a scene. Undo, the edits file and what a stream tells
// its clients are all this, which is why nothing keeps a history.
#pragma once

#include "remora/v1/edit.pb.h"
#include "server/scene/indexed_scene.h"

namespace remora {

// Whether a light that only moved with its node gets an edit, which changes nothing when applied.
enum class CarriedLights : uint8_t { kOmit, kReport };

// `from` and `to` are `loaded` or edits of it, and one of them was edited into the other. It takes
// time for what those edits touched.
v1::EditBatch Difference(const IndexedScene& loaded, const IndexedScene& from,
                         const IndexedScene& to, CarriedLights carried);

}  // namespace remora
