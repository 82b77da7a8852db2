// The portable library has a private copy of the C++ runtime, so that it needs none from the
// system. A C++ host has its own, and exceptions and allocations pass between the two. These
// definitions take the place of the private copy's, and use the host's where there is one.
#include <dlfcn.h>
#include <unwind.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {

// As the Itanium C++ ABI lays out __cxa_eh_globals.
struct ExceptionsOfThread {
  void* caught = nullptr;
  unsigned uncaught = 0;
};

template <typename Function>
Function* FindInHost(const char* name) {
  void* const function = ::dlsym(RTLD_DEFAULT, name);
  ::dlerror();  // Leaves no error for the host to find.
  return reinterpret_cast<Function*>(function);
}

// Each is null in a host that has none.
struct HostRuntime {
  ExceptionsOfThread* (*exceptions)() = FindInHost<ExceptionsOfThread*()>("__cxa_get_globals");
  void* (*allocate)(size_t) = FindInHost<void*(size_t)>("_Znwm");  // operator new
  void (*deallocate)(void*) = FindInHost<void(void*)>("_ZdlPv");   // operator delete
};

// Looked up once, so that memory is always freed by the runtime that allocated it.
const HostRuntime& Host() {
  static const HostRuntime kHost;
  return kHost;
}

// GCC's unwinder fills in a table the first time that it walks a stack, and aborts if it is handed
// another copy's exception before that. So both copies start a walk as the library is loaded.
[[gnu::constructor]] void StartUnwinders() {
  const auto stop = [](_Unwind_Context* /*frame*/, void* /*data*/) { return _URC_END_OF_STACK; };
  _Unwind_Backtrace(stop, nullptr);
  if (auto* walk = FindInHost<decltype(_Unwind_Backtrace)>("_Unwind_Backtrace"))
    walk(stop, nullptr);
}

}  // namespace

// Throwing counts up and catching counts down. With a counter for each runtime, the host's
// std::uncaught_exceptions() would be wrong from Quern's first error on.
extern "C" ExceptionsOfThread* __cxa_get_globals() noexcept {
  thread_local ExceptionsOfThread own;
  return Host().exceptions != nullptr ? Host().exceptions() : &own;
}

extern "C" ExceptionsOfThread* __cxa_get_globals_fast() noexcept { return __cxa_get_globals(); }

// A host that replaces operator delete will use it on the strings that the C++ API returns. The
// runtime's forms for arrays, and those that do not throw, call these.
void* operator new(size_t bytes) {
  if (Host().allocate != nullptr) return Host().allocate(bytes);
  void* memory = std::malloc(std::max<size_t>(bytes, 1));
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept {
  if (Host().deallocate != nullptr) return Host().deallocate(memory);
  std::free(memory);
}

void operator delete(void* memory, size_t /*bytes*/) noexcept { operator delete(memory); }
