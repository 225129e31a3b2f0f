// The named worlds of one server.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/host/hosted_world.h"
#include "server/host/shared_device.h"
#include "server/host/world_spec.h"

namespace remora {

namespace v1 {
class CreateWorldRequest;
}  // namespace v1

struct HostOptions {
  WorldSpec defaults;                  // For what a CreateWorldRequest leaves out.
  std::filesystem::path scene_folder;  // Empty allows requests only the built-in scene.
  std::filesystem::path cache_folder;  // For worlds that name no cache file. Empty for none.
  size_t max_worlds = 16;
};

// Thread-safe.
class Host {
 public:
  Host(HostOptions options, SharedDevice& device) : options_(std::move(options)), device_(device) {}

  [[nodiscard]] SharedDevice& device() const { return device_; }

  // Return once the world serves. The others go on meanwhile, and whatever becomes of this one.
  absl::StatusOr<std::shared_ptr<HostedWorld>> Create(WorldSpec spec);
  absl::StatusOr<std::shared_ptr<HostedWorld>> Create(std::string_view name,
                                                      const v1::CreateWorldRequest& request);

  // Stops and saves a world. FAILED_PRECONDITION if its edits can't be saved, and then it stays.
  // After an error of saving its light, it is gone all the same.
  absl::Status Remove(std::string_view name);

  [[nodiscard]] absl::StatusOr<std::shared_ptr<HostedWorld>> Find(std::string_view name) const;

  // By name.
  [[nodiscard]] std::vector<std::shared_ptr<HostedWorld>> worlds() const;

  // These log each failure.
  absl::Status SaveAll() const { return ForAll(&HostedWorld::Save); }
  absl::Status CloseAll() const { return ForAll(&HostedWorld::Close); }

 private:
  absl::Status ForAll(absl::Status (HostedWorld::*save)()) const;
  [[nodiscard]] absl::StatusOr<std::filesystem::path> FindScene(const std::string& name) const;

  const HostOptions options_;
  SharedDevice& device_;

  mutable std::mutex mutex_;
  // Null while a world starts or stops, which keeps its name and its cache file its own.
  std::map<std::string, std::shared_ptr<HostedWorld>, std::less<>> worlds_;
};

}  // namespace remora
