// An open database, and what one connection shares with its streams and appenders.
#pragma once

#include <atomic>
#include <memory>

#include "exec/result_cache.h"
#include "plan/advice/workload.h"
#include "session/admission.h"
#include "session/auto_rollups.h"
#include "session/call_gate.h"
#include "session/host/host_functions.h"
#include "session/options.h"
#include "session/query_log.h"
#include "session/shape_cache.h"
#include "session/temporary_engines.h"
#include "transaction/engine.h"

namespace quern::internal {

// Every handle keeps it alive. Use `engine` only within a CallGate::Call.
struct Instance {
  DatabaseOptions options;
  CallGate gate;
  HostFunctions functions;
  QueryLog queries;
  Admission admission;
  Workload workload;
  ShapeCachePool shapes;
  std::atomic<uint64_t> connections = 0;  // How many have ever been made.
  std::unique_ptr<Engine> engine;         // Null once closed.
  TemporaryEngines temporary_engines;
  std::optional<AutoRollups> auto_rollups;
  std::optional<ResultCache> result_cache;
};

class Client {
 public:
  Client(std::shared_ptr<Instance> instance, const ConnectionOptions& options);
  ~Client();

  Instance& instance() const { return *instance_; }
  uint64_t id() const { return id_; }
  const std::optional<std::string>& tenant() const { return tenant_; }
  // The named snapshot that it reads. Empty if it reads the present.
  const std::string& snapshot_name() const { return snapshot_name_; }
  const std::optional<std::string>& pg_user() const { return pg_user_; }
  std::atomic<bool>& cancelled() { return cancelled_; }

  // With the connection's memory and priority.
  const Context& context() const { return context_; }

  // What holds the connection's temporary objects; null until it has had one. Use it only within a
  // CallGate::Call.
  Engine* temporary_engine() const { return temporary_engine_; }
  Engine& MakeTemporaryEngine();

  // These throw kInvalid unless the options allow it.
  void CheckMayWrite() const;
  void CheckMayUseFiles() const;

 private:
  const std::shared_ptr<Instance> instance_;
  const uint64_t id_;
  const std::optional<std::string> tenant_;
  const std::string snapshot_name_;
  const std::optional<std::string> pg_user_;
  const bool read_only_;
  const bool file_access_;
  std::optional<MemoryBudget> memory_;
  Context context_;
  Engine* temporary_engine_ = nullptr;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace quern::internal
