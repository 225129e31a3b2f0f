#include "client/stream/websocket/name_lookup.h"

#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>
#else
#include <dlfcn.h>
#include <netdb.h>
#endif

#include <array>
#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"

namespace remora {
namespace {

NameLookup::Addresses LookUpName(const std::string& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  const int error = getaddrinfo(host.c_str(), nullptr, &hints, &first);
  if (error != 0) {
    const char* cause = error == EAI_NONAME ? "is not known" : "could not be looked up";
    return absl::UnavailableError(absl::StrCat("the name ", host, " ", cause));
  }
  std::vector<std::string> addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(entry->ai_addr, static_cast<socklen_t>(entry->ai_addrlen), text.data(),
                    NI_MAXHOST, nullptr, 0, NI_NUMERICHOST) == 0) {
      addresses.emplace_back(text.data());
    }
  }
  freeaddrinfo(first);
  return addresses;
}

// An engine may unload the library once its clients are closed, but a thread has yet to return
// here.
void KeepLibraryLoaded() {
  static const char kInLibrary = 0;
#ifdef _WIN32
  HMODULE library = nullptr;
  GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     &kInLibrary, &library);
#else
  Dl_info library{};
  if (dladdr(&kInLibrary, &library) != 0) dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
#endif
}

}  // namespace

struct NameLookup::Shared {
  std::mutex mutex;
  std::function<void()> notify;
  std::optional<Addresses> result;
};

NameLookup::NameLookup(const std::string& host, std::function<void()> notify)
    : shared_(std::make_shared<Shared>()) {
  shared_->notify = std::move(notify);
  thread_ = std::thread([host, shared = shared_] {
    Addresses addresses = LookUpName(host);
    const std::lock_guard lock(shared->mutex);
    shared->result = std::move(addresses);
    if (shared->notify) shared->notify();
  });
}

NameLookup::~NameLookup() {
  std::unique_lock lock(shared_->mutex);
  shared_->notify = nullptr;
  const bool finished = shared_->result.has_value();
  lock.unlock();
  if (finished) {
    thread_.join();
  } else {
    KeepLibraryLoaded();
    thread_.detach();
  }
}

std::optional<NameLookup::Addresses> NameLookup::result() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->result;
}

}  // namespace remora
