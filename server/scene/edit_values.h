// The values that an edit sets, field by field.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "remora/v1/edit.pb.h"

namespace remora {

// The names of those of a node, a light or a material.
std::set<std::string> ValuesSetBy(v1::Edit edit);

// The same edit as several, with each value that names another thing by itself. That thing may be
// gone while the other values still fit.
std::vector<v1::Edit> SplitValues(v1::Edit edit);

// These take values out of an edit, by their names. False if none is left.
bool DropValues(const std::set<std::string>& names, v1::Edit& edit);
bool KeepValues(const std::set<std::string>& names, v1::Edit& edit);

}  // namespace remora
