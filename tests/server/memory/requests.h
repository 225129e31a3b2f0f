// Calls that ask a server for memory.
#pragma once

#include "remora/v1/scene.pb.h"
#include "server/scene/exporter.h"
#include "tests/server/memory/growth.h"
#include "tests/server/rpc/fixture.h"

namespace remora::test {

inline absl::Status Send(const ConnectionOptions& world, const v1::EditBatch& batch) {
  v1::EditResult result;
  return Connection::Create(world).value()->Request("Edit", batch, &result, kPatience);
}

inline absl::Status Send(const ConnectionOptions& world, const Growth& growth) {
  const std::shared_ptr<Connection> connection = Connection::Create(world).value();
  const std::unique_ptr<Call> upload = connection->Start("PutAssets", kPatience);
  for (const AssetRef& asset : growth.assets) {
    for (const v1::SceneChunk& chunk : ToChunks(asset->id, asset->frame)) upload->Write(chunk);
  }
  upload->CloseWrites();
  const absl::Status status = Drain(*upload);
  return status.ok() ? Send(world, growth.batch) : status;
}

inline absl::Status CreateWorld(const ConnectionOptions& world) {
  v1::WorldInfo info;
  return Connection::Create(world).value()->Request("CreateWorld", v1::CreateWorldRequest(), &info,
                                                    kPatience);
}

}  // namespace remora::test
