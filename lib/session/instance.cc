#include "session/instance.h"

#include "base/error.h"

namespace quern::internal {

Client::Client(std::shared_ptr<Instance> instance, const ConnectionOptions& options)
    : instance_(std::move(instance)),
      id_(++instance_->connections),
      tenant_(options.tenant),
      snapshot_name_(options.snapshot),
      pg_user_(options.pg_user),
      read_only_(options.read_only || options.tenant || instance_->options.read_only),
      file_access_(options.file_access && !options.tenant && instance_->options.file_access),
      context_(instance_->engine->context()) {
  if (!snapshot_name_.empty()) instance_->engine->Latest()->GetNamed(snapshot_name_);
  context_.priority = options.priority;
  if (options.memory_limit) {
    context_.memory = &memory_.emplace(*options.memory_limit, context_.memory);
  }
}

Client::~Client() {
  if (temporary_engine_ != nullptr && !instance_->gate.IsInherited())
    instance_->temporary_engines.Remove(id_);
}

Engine& Client::MakeTemporaryEngine() {
  if (temporary_engine_ == nullptr) {
    temporary_engine_ =
        &instance_->temporary_engines.Add(id_, *instance_->engine, *context_.memory);
  }
  return *temporary_engine_;
}

void Client::CheckMayWrite() const {
  if (!snapshot_name_.empty()) {
    Fail(kReadOnlyViolation, "the connection reads snapshot ", Quoted(snapshot_name_),
         ", so it cannot change anything");
  }
  if (!read_only_) return;
  Fail(kReadOnlyViolation, "the ", instance_->options.read_only ? "database" : "connection",
       " was opened read_only, so it cannot change anything");
}

void Client::CheckMayUseFiles() const {
  if (file_access_) return;
  Fail(kInsufficientPrivilege, "SQL cannot read or write files here, since file_access is false");
}

}  // namespace quern::internal
