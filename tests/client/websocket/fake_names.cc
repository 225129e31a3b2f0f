#include "tests/client/websocket/fake_names.h"

#include <dlfcn.h>
#include <netdb.h>
#include <unistd.h>

#include <string_view>

// NOLINTNEXTLINE(readability-*): the C library's function, with our names for its parameters.
int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** result) {
  const auto system = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  const std::string_view name = host != nullptr ? host : "";
  if (!name.ends_with(".test")) return system(host, service, hints, result);
  if (name == remora::test::kStuckName) {
    for (++remora::test::stuck_look_ups;;) pause();
  }
  if (name != remora::test::kTwofoldName) return EAI_NONAME;
  const int error = system("127.0.0.2", service, hints, result);
  return error != 0 ? error : system("127.0.0.1", service, hints, &(*result)->ai_next);
}
