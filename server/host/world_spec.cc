#include "server/host/world_spec.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace remora {

absl::Status CheckWorldName(std::string_view name) {
  const auto allowed = [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-' || c == '_';
  };
  if (!name.empty() && name.size() < 64 && std::all_of(name.begin(), name.end(), allowed)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("a world's name is 1 to 63 of a-z, 0-9, '-' and '_', which '",
                   absl::CHexEscape(std::string(name.substr(0, 80))), "' is not"));
}

absl::Status CheckWorldSpec(const WorldSpec& spec) {
  absl::Status status = CheckWorldName(spec.name);
  const auto check = [&](const char* what, double value, double low, double high) {
    if (value >= low && value <= high) return;
    status.Update(absl::InvalidArgumentError(
        absl::StrCat(what, " must be between ", low, " and ", int64_t(high), ", not ", value)));
  };
  check("the number of cells", spec.cells, 1024, 1 << 28);
  check("the cell size in metres", spec.cell_size_m.value_or(1), 0.001, 100);
  if (spec.animate && !spec.scene.empty()) {
    status.Update(absl::InvalidArgumentError("--animate moves only the built-in scene"));
  }
  return status;
}

}  // namespace remora
