#include "client/c_api.h"
#include "remora/host_mirror.h"
#include "remora/remora_host.h"

struct RemoraHostMirror {
  remora::HostMirror mirror;
};

RemoraCode remora_host_mirror_create(RemoraClient* client, const RemoraHostMirrorOptions* options,
                                     RemoraHostMirror** mirror) {
  *mirror = nullptr;
  return remora::c_api::Report([&] {
    if (client == nullptr) return remora::c_api::NullArgument("client");
    const RemoraHostMirrorOptions given = options != nullptr ? *options : RemoraHostMirrorOptions{};
    return remora::c_api::HandOver(remora::HostMirror::Create(client->client, given), mirror);
  });
}

void remora_host_mirror_destroy(RemoraHostMirror* mirror) { delete mirror; }

const RemoraHostUpdate* remora_host_mirror_update(RemoraHostMirror* mirror,
                                                  const RemoraHostFrame* frame) {
  return &mirror->mirror.Update(*frame);
}

const RemoraHostUpdate* remora_host_mirror_latest(const RemoraHostMirror* mirror) {
  return &mirror->mirror.latest();
}
