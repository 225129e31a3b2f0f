// The values that an edit sets, field by field.
#pragma once

#include <string>
#include <vector>

#include "remora/v1/edit.pb.h"

namespace remora {

// The names of those of a node, a light or a material.
std::vector<std::string> ValuesSetBy(v1::Edit edit);

// The same edit as several, with each value that names another thing by itself. That thing may be
// gone while the other values still fit.
std::vector<v1::Edit> SplitValues(v1::Edit edit);

// For two edits of one kind and one subject: takes from `older` what `newer` sets too. False if
// nothing is left.
bool DropValuesSetBy(const v1::Edit& newer, v1::Edit& older);

}  // namespace remora
