// What a statement runs under if its author is not trusted, as on a tenant's connection.
//
// Operators check a statement's deadline and memory between batches. That is too seldom for SQL
// that sets out to waste either: one call of a function can take hours or gigabytes, and constants
// are computed while binding, before there is an operator.
#pragma once

#include <memory>

#include "base/context.h"

namespace quern::internal {

// Counts the long values that functions make, apart from the memory of operators. Thread-safe, and
// always owned by a shared_ptr, since a value may outlive its statement.
class Sandbox : public std::enable_shared_from_this<Sandbox> {
 public:
  explicit Sandbox(size_t memory_limit) : values_(memory_limit) {}

  // These three throw kLimit unless so many more bytes fit.
  void CheckRoom(size_t bytes) const;
  // Counts the bytes until the result is destroyed.
  std::shared_ptr<const void> Reserve(size_t bytes);
  // Counts the bytes for the rest of the statement.
  void Take(size_t bytes);

  size_t used() const { return values_.used(); }

 private:
  [[noreturn]] void FailForMemory() const;

  MemoryBudget values_;
};

// While it lives, code on this thread that is handed no Context, such as constant folding or a
// function of one row, is under the limits of `context`, if that has a sandbox.
class SandboxScope {
 public:
  explicit SandboxScope(const Context& context);
  SandboxScope(const SandboxScope&) = delete;
  SandboxScope& operator=(const SandboxScope&) = delete;
  ~SandboxScope();

  // That of the innermost scope. Null if there is none, or it has no sandbox.
  static const Context* context();

 private:
  const Context* const outer_;
};

// SandboxScope::context(), or else one thread with no limits.
Context ContextOfThread();

// In a SandboxScope, throws kCancelled if the statement should stop.
void CheckSandboxDeadline();

void CheckManySteps(size_t steps);

// For a function that is about to take up to so many steps, of about a nanosecond, for one row, and
// cannot be stopped meanwhile. In a SandboxScope, this checks the deadline, and throws kLimit if
// the steps would overrun it by much.
inline void CheckSteps(size_t steps) {
  constexpr size_t kFewSteps = 1 << 15;
  if (steps > kFewSteps) CheckManySteps(steps);
}

}  // namespace quern::internal
