// A caller's batch of edits, on its way to a world and back.
#pragma once

#include "server/host/hosted_world.h"

namespace remora {

// Returns at once. `answer` runs once, on any thread, and the batch must last until it has.
void SubmitEdits(HostedWorld& world, const Actor& actor, const v1::EditBatch& batch,
                 Roster::Answer answer);

}  // namespace remora
