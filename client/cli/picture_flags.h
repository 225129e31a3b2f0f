// The flags that `render` and `view` share.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "client/preview/appearance.h"
#include "remora/types.h"

namespace remora::cli {

struct PictureFlags {
  void Declare(Flags& flags);

  [[nodiscard]] RemoraClientOptions ClientOptions() const;
  [[nodiscard]] absl::StatusOr<ivec2> Size() const;
  [[nodiscard]] absl::StatusOr<preview::Appearance> MakeAppearance() const;

  std::string size = "1280x720";
  std::string camera;
  std::string view = preview::kViewNames[0];
  std::string tone_map = preview::kToneMapNames[0];
  std::optional<double> ev100;
  std::optional<double> lux_min;
  std::optional<double> lux_max;
  bool matte = false;
  bool no_indirect = false;
  bool no_direct = false;
  double resolution_scale = 1;
};

}  // namespace remora::cli
