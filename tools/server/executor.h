// Runs a connection's commands, and holds what they leave behind: the transaction, the settings,
// the prepared statements and the portals.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "portal.h"
#include "settings.h"
#include "transaction.h"

namespace quern::server {

// The offset of an error that it throws is within the statement's own text.
class Executor {
 public:
  // `options` are those that `connection` was opened with.
  Executor(Connection& connection, Channel& channel, std::vector<std::string> options)
      : connection_(connection),
        channel_(channel),
        transaction_(connection),
        settings_(connection, transaction_, std::move(options)) {}

  Transaction& transaction() { return transaction_; }
  Settings& settings() { return settings_; }
  // Whether it keeps the database from dropping old files.
  bool HoldsSnapshot() const;

  // A statement or a portal without a name replaces the last such.
  void Prepare(const std::string& name, std::string_view sql, std::vector<Oid> parameter_oids);
  const std::shared_ptr<Prepared>& FindStatement(const std::string& name) const;
  void CloseStatement(const std::string& name) { statements_.erase(name); }

  // For a statement of a simple query.
  std::shared_ptr<Portal> MakePortal(std::string_view sql);
  // `bytes` is the size of the parameters.
  std::shared_ptr<Portal> MakePortal(std::shared_ptr<Prepared> prepared, size_t bytes);
  void AddPortal(const std::string& name, std::shared_ptr<Portal> portal);
  std::shared_ptr<Portal> FindPortal(const std::string& name) const;
  void ClosePortal(const std::string& name) { portals_.erase(name); }

  // The columns that it would give, if any. It changes nothing in the database.
  std::optional<Result> Describe(Prepared& prepared);

  // Does what the command says, unless it has run, and leaves its rows unread. `is_last` says that
  // no statement follows before the next Sync.
  void Run(Portal& portal, bool is_last);

  // At a Sync, or the end of a simple query: commits, unless a block is open.
  void Synchronize();
  // After any error.
  void Abort();

 private:
  // Throws if the transaction has failed, unless the command can end that.
  void CheckMayRun(const Command& command) const;
  std::shared_ptr<Rows> RowsOf(Portal& cursor);
  void AfterTransaction();
  void AfterRollback();
  void ClosePortalsFrom(uint64_t number);
  void DropTemporaryObjects();
  void Warn(const char* sqlstate, const std::string& message);
  ResultStream ShowSetting(const std::string& name);
  // Keeps the stream's rows for the client, or turns a write's report into the tag.
  void TakeOutcome(ResultStream stream, Portal& portal);
  void TakeReport(const Result& report, Portal& portal);

  void Execute(const command::Empty& command, Portal& portal);
  void Execute(const command::Library& command, Portal& portal);
  void Execute(const command::Begin& command, Portal& portal);
  void Execute(const command::Commit& command, Portal& portal);
  void Execute(const command::Rollback& command, Portal& portal);
  void Execute(const command::Savepoint& command, Portal& portal);
  void Execute(const command::SetModes& command, Portal& portal);
  void Execute(const command::Set& command, Portal& portal);
  void Execute(const command::Show& command, Portal& portal);
  void Execute(const command::Declare& command, Portal& portal);
  void Execute(const command::Fetch& command, Portal& portal);
  void Execute(const command::CloseCursor& command, Portal& portal);
  void Execute(const command::Deallocate& command, Portal& portal);
  void Execute(const command::DiscardAll& command, Portal& portal);
  void Execute(const command::Copy& command, Portal& portal);

  Connection& connection_;
  Channel& channel_;
  Transaction transaction_;
  Settings settings_;
  bool is_last_ = false;  // As given to Run.
  size_t held_bytes_ = 0;
  uint64_t portals_opened_ = 0;
  uint64_t portals_before_transaction_ = 0;
  std::map<std::string, std::shared_ptr<Prepared>> statements_;
  std::map<std::string, std::shared_ptr<Portal>> portals_;  // Cursors too.
};

}  // namespace quern::server
