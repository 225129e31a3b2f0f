#include "server/host/host.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "remora/v1/service.pb.h"
#include "server/host/log.h"

namespace remora {

absl::StatusOr<std::shared_ptr<HostedWorld>> Host::Create(WorldSpec spec) {
  if (absl::Status status = CheckWorldSpec(spec); !status.ok()) return status;
  const std::string name = spec.name;
  if (spec.cache.empty() && !options_.cache_folder.empty()) {
    spec.cache = options_.cache_folder / (name + ".remora");
  }
  // The edits and their lock lie beside the file that a link leads to.
  if (std::error_code error; std::filesystem::is_symlink(spec.cache, error)) {
    const std::filesystem::path target = std::filesystem::canonical(spec.cache, error);
    spec.cache = error ? spec.cache.parent_path() / std::filesystem::read_symlink(spec.cache, error)
                       : target;
  }
  {
    const std::lock_guard lock(mutex_);
    if (worlds_.contains(name)) {
      return absl::AlreadyExistsError(absl::StrCat("there is a world '", name, "' already"));
    }
    if (worlds_.size() >= options_.max_worlds) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the server's limit of ", options_.max_worlds, " worlds is reached"));
    }
    worlds_[name] = nullptr;
  }
  absl::StatusOr<std::shared_ptr<HostedWorld>> world = HostedWorld::Start(std::move(spec), device_);
  device_.Observe(world.status());
  const std::lock_guard lock(mutex_);
  if (world.ok()) {
    worlds_[name] = *world;
  } else {
    worlds_.erase(name);
  }
  return world;
}

absl::StatusOr<std::shared_ptr<HostedWorld>> Host::Create(std::string_view name,
                                                          const v1::CreateWorldRequest& request) {
  WorldSpec spec = options_.defaults;
  spec.name = name;
  spec.is_requested = true;
  spec.scene.clear();
  spec.cache.clear();
  // These name things in the scene that the server was started with.
  spec.scene_options.edits.clear();
  spec.scene_options.baked_lights.clear();
  if (!request.scene().empty()) {
    absl::StatusOr<std::filesystem::path> scene = FindScene(request.scene());
    if (!scene.ok()) return scene.status();
    spec.scene = *std::move(scene);
    spec.animate = false;
  }
  if (request.has_sky_nits()) {
    const v1::Rgb& sky = request.sky_nits();
    spec.scene_options.sky_nits = vec3(sky.r(), sky.g(), sky.b());
  }
  if (request.has_unit_scale()) spec.scene_options.unit_scale = request.unit_scale();
  if (request.has_cell_size_m()) spec.cell_size_m = request.cell_size_m();
  if (request.cells() > spec.cells) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the server's limit is ", spec.cells, " cells for a world"));
  }
  if (request.has_cells()) spec.cells = request.cells();
  return Create(std::move(spec));
}

// Links in the folder are its owner's doing, and Kubernetes mounts files through them.
absl::StatusOr<std::filesystem::path> Host::FindScene(const std::string& name) const {
  if (options_.scene_folder.empty()) {
    return absl::FailedPreconditionError("the server was started without --scene-folder");
  }
  const std::filesystem::path relative = name;
  if (name.size() > 1024 || name.find('\0') != std::string::npos || relative.is_absolute() ||
      std::find(relative.begin(), relative.end(), "..") != relative.end()) {
    return absl::InvalidArgumentError("a scene's path must stay inside the scene folder");
  }
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(options_.scene_folder / relative, ignored)) {
    return absl::NotFoundError(absl::StrCat("the scene folder has no file '", name, "'"));
  }
  return options_.scene_folder / relative;
}

absl::Status Host::Remove(std::string_view name) {
  absl::StatusOr<std::shared_ptr<HostedWorld>> world = Find(name);
  if (!world.ok()) return world.status();
  if (const absl::Status saving = (*world)->AwaitSavedEdits(); !saving.ok()) {
    return absl::FailedPreconditionError(
        absl::StrCat("the world stays, as its edits would be lost: ", saving.message()));
  }
  std::unique_lock lock(mutex_);
  const auto entry = worlds_.find(name);
  if (entry == worlds_.end() || entry->second != *world) {
    return absl::UnavailableError("the world is being removed");
  }
  entry->second = nullptr;
  lock.unlock();
  absl::Status status = (*world)->Close();
  Log(Severity::kInfo, name, "removed");
  lock.lock();
  worlds_.erase(entry);
  return status;
}

absl::StatusOr<std::shared_ptr<HostedWorld>> Host::Find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto entry = worlds_.find(name);
  const std::string quoted = absl::StrCat("world '", std::string(name), "'");
  if (entry == worlds_.end()) return absl::NotFoundError("the server has no " + quoted);
  if (entry->second == nullptr) return absl::UnavailableError(quoted + " is starting or stopping");
  return entry->second;
}

std::vector<std::shared_ptr<HostedWorld>> Host::worlds() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<HostedWorld>> all;
  for (const auto& [name, world] : worlds_) {
    if (world != nullptr) all.push_back(world);
  }
  return all;
}

absl::Status Host::ForAll(absl::Status (HostedWorld::*save)()) const {
  absl::Status first_error;
  for (const std::shared_ptr<HostedWorld>& world : worlds()) {
    const absl::Status status = (*world.*save)();
    if (!status.ok()) Log(Severity::kError, world->spec().name, std::string(status.message()));
    first_error.Update(status);
  }
  return first_error;
}

}  // namespace remora
