// What a connection remembers from one statement to the next.
#pragma once

#include <exception>
#include <memory>

#include "format/files.h"
#include "quern/connection.hpp"
#include "session/host/arrow_tables.h"
#include "session/instance.h"
#include "session/shape_cache.h"

namespace quern::internal {

// From BEGIN to COMMIT or ROLLBACK.
struct OpenTransaction {
  std::unique_ptr<Transaction> changes;
  bool read_only = false;
  std::exception_ptr failure;  // Of the first statement, other than a query, that failed.
  std::unique_ptr<Transaction> temporary_changes;  // Null until it changes a temporary object.

  bool is_void() const {
    return failure != nullptr || changes->is_void() ||
           (temporary_changes && temporary_changes->is_void());
  }
};

struct Session {
  Session(std::shared_ptr<Instance> instance, const ConnectionOptions& options)
      : client(std::make_shared<Client>(std::move(instance), options)),
        first_settings(options.settings),
        settings(options.settings),
        transaction(client->instance().gate) {
    // No new rollup could serve the queries of a snapshot.
    if (options.snapshot.empty()) settings.plan.workload = &client->instance().workload;
    if (auto& cache = client->instance().result_cache) settings.plan.result_cache = &*cache;
  }
  ~Session() {
    Instance& instance = client->instance();
    if (shapes != nullptr && !instance.gate.IsInherited())
      instance.shapes.Return(std::move(shapes));
  }

  ShapeCache& TakeShapes() {
    if (shapes == nullptr) shapes = client->instance().shapes.Take();
    return *shapes;
  }

  const std::shared_ptr<Client> client;
  const Settings first_settings;  // For RESET.
  Settings settings;
  ProgressCallback on_progress;
  std::shared_ptr<const RejectedRows> rejected;  // Of the latest statement that had ON_ERROR.
  std::optional<std::string_view> copy_input;    // Set while Connection::CopyFrom runs.
  ArrowTables arrow_tables;
  std::unique_ptr<ShapeCache> shapes;  // From the pool, once there has been a query.
  CallGate::Held<OpenTransaction> transaction;
  std::atomic<bool> is_busy = false;
};

}  // namespace quern::internal
