#include "quern/database.hpp"

#include "base/text.h"
#include "session/session.h"
#include "statement/table_functions.h"

namespace quern {
namespace internal {
namespace {

void DeleteUnlessInherited(Instance* instance) {
  if (!instance->gate.IsInherited()) delete instance;
}

EngineOptions EngineOptionsOf(const DatabaseOptions& options, Clock clock) {
  EngineOptions engine = {.threads = options.threads,
                          .memory_limit = options.memory_limit,
                          .read_only = options.read_only,
                          .sync = options.sync,
                          .instruction_set = options.instruction_set,
                          .object_store = options.object_store};
  if (clock)
    engine.clock = [clock = std::move(clock)] { return clock().time_since_epoch().count(); };
  return engine;
}

}  // namespace
}  // namespace internal

using internal::CallGate;

Database::Database(std::string_view path, ListOf<std::string> options, Clock clock)
    : instance_(new internal::Instance{internal::DatabaseOptions::Parse(options)},
                internal::DeleteUnlessInherited) {
  instance_->engine = std::make_unique<internal::Engine>(
      std::string(path), internal::EngineOptionsOf(instance_->options, std::move(clock)));
  if (const size_t capacity = instance_->options.result_cache; capacity > 0) {
    // Capped, because queries cannot reclaim the result cache's memory.
    instance_->result_cache.emplace(std::min(capacity, instance_->options.memory_limit / 4),
                                    instance_->engine->context().memory);
  }
  if (const size_t budget = instance_->options.auto_rollups;
      budget > 0 && !instance_->options.read_only) {
    instance_->auto_rollups.emplace(*instance_->engine, instance_->workload, budget);
  }
}

Database::Database(Database&& other) noexcept = default;

Database& Database::operator=(Database&& other) noexcept {
  Database replaced(std::move(other));
  instance_.swap(replaced.instance_);
  return *this;
}

Database::~Database() {
  try {
    if (instance_ != nullptr) Close();
  } catch (const std::exception&) {
    // What was committed is in the log, and the next open finds it there.
  }
}

Connection Database::Connect(ListOf<std::string> options) {
  const CallGate::Call call(instance_->gate);
  return Connection(
      std::make_shared<internal::Session>(instance_, internal::ConnectionOptions::Parse(options)));
}

void Database::Register(ScalarFunction function) {
  const CallGate::Call call(instance_->gate);
  instance_->functions.Add(std::move(function));
}

void Database::Register(TableFunction function) {
  const CallGate::Call call(instance_->gate);
  const bool is_built_in = internal::IsBuiltInTableFunction(internal::AsciiLower(function.name));
  instance_->functions.Add(std::move(function), is_built_in);
}

void Database::OnMaintenanceFailure(MaintenanceCallback callback) {
  const CallGate::Call call(instance_->gate);
  if (!callback) return instance_->engine->OnMaintenanceFailure(nullptr);
  instance_->engine->OnMaintenanceFailure(
      [callback = std::move(callback)](const internal::MaintenanceFailure& failure) {
        callback({failure.table, failure.work, failure.code, failure.message,
                  Timestamp(Timestamp::duration(failure.time))});
      });
}

void Database::Close() {
  if (instance_->gate.IsInherited() || !instance_->gate.Close()) return;
  instance_->auto_rollups.reset();
  instance_->result_cache.reset();
  instance_->temporary_engines.Clear();
  const std::unique_ptr<internal::Engine> engine = std::move(instance_->engine);
  engine->Close();
}

std::string_view Version() { return QUERN_VERSION; }

}  // namespace quern
