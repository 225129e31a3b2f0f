// What an edit refers to.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "remora/v1/edit.pb.h"
#include "server/scene/rights.h"

namespace remora {

enum class TargetRole : uint8_t {
  kSubject,   // What the edit changes or removes.
  kAdded,     // What it adds.
  kUsed,      // A parent, a mesh, a joint and so on.
  kTemplate,  // The loaded node that an added one is like.
};

using TargetVisitor = absl::FunctionRef<void(ThingKind, TargetRole, v1::Target&)>;

// Visits each thing that the edit names, and what it adds last. The visitor may change the ids and,
// but for an added thing's, the names. SetTransforms and SetPose, which name nodes only by id and
// skip those that are gone, are left out.
void ForEachTarget(v1::Edit& edit, TargetVisitor visit);

// The ids of the assets that it names.
std::vector<std::string> AssetsOf(const v1::Edit& edit);

// Such as: node "Door".
std::string DescribeTarget(ThingKind kind, const v1::Target& target);

// Such as: set_node of node "Door".
std::string DescribeEdit(v1::Edit edit);

}  // namespace remora
