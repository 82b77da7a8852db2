#include "base/sandbox.h"

#include "base/error.h"

namespace quern::internal {
namespace {

thread_local const Context* sandboxed_context = nullptr;

}  // namespace

void Sandbox::CheckRoom(size_t bytes) const {
  if (bytes > values_.limit() - values_.used()) FailForMemory();
}

std::shared_ptr<const void> Sandbox::Reserve(size_t bytes) {
  struct Share {
    std::shared_ptr<Sandbox> sandbox;
    Reservation memory;
  };
  auto share = std::make_shared<Share>(Share{shared_from_this(), Reservation(&values_)});
  if (!share->memory.TryResize(bytes)) FailForMemory();
  return share;
}

void Sandbox::Take(size_t bytes) {
  if (!values_.TryTake(bytes)) FailForMemory();
}

void Sandbox::FailForMemory() const {
  Fail(ErrorCode::kLimit, "the statement's long values need more memory than the memory_limit of ",
       values_.limit() / 1'000'000, " MB; make shorter ones");
}

SandboxScope::SandboxScope(const Context& context)
    : outer_(std::exchange(sandboxed_context, context.sandbox != nullptr ? &context : nullptr)) {}

SandboxScope::~SandboxScope() { sandboxed_context = outer_; }

const Context* SandboxScope::context() { return sandboxed_context; }

Context ContextOfThread() { return sandboxed_context != nullptr ? *sandboxed_context : Context{}; }

void CheckSandboxDeadline() {
  if (sandboxed_context != nullptr) sandboxed_context->CheckCancelled();
}

void CheckManySteps(size_t steps) {
  constexpr size_t kMostSteps = size_t{1} << 28;
  if (sandboxed_context == nullptr) return;
  sandboxed_context->CheckCancelled();
  if (steps <= kMostSteps) return;
  Fail(ErrorCode::kLimit,
       "one call of a function could take longer than a tenant's connection allows; give it a "
       "shorter text or pattern");
}

}  // namespace quern::internal
