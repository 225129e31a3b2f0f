// MinGW's GCC keeps thread_local objects in memory that a thread's key frees, and runs their
// destructors only after that. This replaces the function that schedules them with one that uses a
// key of its own. Keys are destroyed in the order in which they were made, and this one is first.
#ifdef __MINGW32__

#include <pthread.h>

namespace {

struct Destructor {
  void (*call)(void*);
  void* object;
  Destructor* next;
};

pthread_key_t destructors;

void RunDestructors(void* newest) {
  for (auto* first = static_cast<Destructor*>(newest); first != nullptr;) {
    const Destructor destructor = *first;
    delete first;
    pthread_setspecific(destructors, destructor.next);  // The call may add more.
    destructor.call(destructor.object);
    first = static_cast<Destructor*>(pthread_getspecific(destructors));
  }
}

// Before all other static constructors, which may use a thread_local.
#pragma GCC diagnostic ignored "-Wprio-ctor-dtor"
[[gnu::constructor(100)]] void MakeKey() { pthread_key_create(&destructors, RunDestructors); }

}  // namespace

extern "C" int __cxa_thread_atexit(void (*call)(void*), void* object, void* /*module*/) noexcept {
  auto* next = static_cast<Destructor*>(pthread_getspecific(destructors));
  return pthread_setspecific(destructors, new Destructor{call, object, next});
}

#endif
