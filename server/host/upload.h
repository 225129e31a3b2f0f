// A scene on its way from an artist's machine into a world.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "remora/v1/service.pb.h"
#include "server/host/hosted_world.h"

namespace remora {

// The content of files by their SHA-256.
using FileContents = std::map<std::string, std::shared_ptr<const std::string>>;

class Upload {
 public:
  // Checks an offer. Of `earlier`, the files of the last upload, it keeps what it can use. The
  // files that it gets count against `budget` for as long as anyone holds them.
  static absl::StatusOr<Upload> Begin(v1::SceneFiles offer, const FileContents& earlier,
                                      uint64_t limit_bytes,
                                      const std::shared_ptr<MemoryBudget>& budget);

  // The indices of the offer's files that Add must be given, in order.
  [[nodiscard]] const std::vector<uint32_t>& wanted() const { return wanted_; }
  [[nodiscard]] bool complete() const { return received_ == wanted_.size(); }
  [[nodiscard]] const FileContents& contents() const { return contents_; }

  absl::Status Add(std::string_view data);

  // Once complete: loads the scene and swaps it in, with those of the world's edits that still
  // apply. It blocks until then. If there is no memory for it, contents() is left empty.
  [[nodiscard]] absl::StatusOr<v1::PushResponse::Result> Install(HostedWorld& world);

 private:
  struct ClaimedFile {
    explicit ClaimedFile(std::shared_ptr<MemoryBudget> budget)
        : claim(std::move(budget), MemoryUse::kPassing) {}

    MemoryClaim claim;
    std::string bytes;
  };

  [[nodiscard]] absl::StatusOr<v1::PushResponse::Result> TryInstall(HostedWorld& world) const;

  v1::SceneFiles offer_;
  FileContents contents_;
  std::vector<uint32_t> wanted_;
  size_t received_ = 0;
  std::vector<std::shared_ptr<ClaimedFile>> files_;  // For each of `wanted_`, until it has come.
};

}  // namespace remora
