// A thread_local's destructor must find its object intact. Link with --wrap=free, which spoils all
// memory that is freed. With MinGW's own runtime this fails.
#ifdef __MINGW32__

#include <malloc.h>
#include <windows.h>

#include <cstring>
#include <thread>

extern "C" void __real_free(void* memory);
extern "C" void __wrap_free(void* memory) {
  if (memory != nullptr) std::memset(memory, 0xdd, _msize(memory));
  __real_free(memory);
}

namespace {

int intact = 0;

struct Witness {
  ~Witness() { intact += self == this ? 1 : 0; }
  Witness* self = this;
};

DWORD WINAPI Visit(void* /*unused*/) {
  thread_local Witness first;
  thread_local Witness second;
  return 0;
}

}  // namespace

int main() {
  std::thread(Visit, nullptr).join();
  WaitForSingleObject(CreateThread(nullptr, 0, Visit, nullptr, 0, nullptr), INFINITE);
  return intact == 4 ? 0 : 1;
}

#endif
