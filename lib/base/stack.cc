#include "base/stack.h"

#include <algorithm>
#include <cstdint>
#include <thread>

#include "base/error.h"
#include "base/os.h"
#include "base/sandbox.h"

namespace quern::internal {
namespace {

// Enough for compression, a request to S3, a host's function or throwing an exception.
constexpr size_t kStackReserve = size_t{128} << 10;

// The stack grows down towards `lowest`. All is zero if the system does not say where it is.
struct ThreadStack {
  uintptr_t lowest = 0;
  size_t size = 0;
  size_t reserve = 0;
};

ThreadStack FindThreadStack() noexcept {
  const std::span<const std::byte> stack = os::StackOfThisThread();
  return {reinterpret_cast<uintptr_t>(stack.data()), stack.size(),
          std::min(kStackReserve, stack.size() / 4)};
}

const ThreadStack& OwnStack() noexcept {
  thread_local const ThreadStack kStack = FindThreadStack();
  return kStack;
}

// On a stack that is not the thread's own, such as a fiber's, the difference is huge or wraps
// around. Either way it counts as plenty.
size_t BytesLeftOn(const ThreadStack& stack) noexcept {
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - stack.lowest;
}

}  // namespace

void CheckStack() {
  // Binding and planning spend their time in recursions, so this is where they can be stopped.
  constexpr uint32_t kCallsBetweenChecks = 1024;
  thread_local uint32_t calls = 0;
  if (++calls % kCallsBetweenChecks == 0) CheckSandboxDeadline();
  const ThreadStack& stack = OwnStack();
  if (BytesLeftOn(stack) >= stack.reserve) [[likely]]
    return;
  Fail(ErrorCode::kLimit, "this nests too deeply for the thread's stack of ", stack.size >> 10,
       " KiB; use a thread with a larger stack, or keep a part of the statement in a table");
}

bool IsStackNearlyFull() noexcept {
  const ThreadStack& stack = OwnStack();
  return BytesLeftOn(stack) < stack.reserve / 2;
}

void RunOnNewStack(absl::FunctionRef<void()> work) noexcept {
  std::thread thread;
  try {
    thread = std::thread(work);
  } catch (const std::exception&) {
    return work();
  }
  thread.join();
}

}  // namespace quern::internal
