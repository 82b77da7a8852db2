// PostgreSQL's transaction blocks, on top of the library's transactions.
//
// Under READ COMMITTED the library's transaction begins only with the first change. So a client
// that never commits, as many BI tools do not, still sees new rows and holds no snapshot.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "command.h"
#include "quern/connection.hpp"

namespace quern::server {

class Transaction {
 public:
  // The values are those of ReadyForQuery.
  enum class Status : char { kIdle = 'I', kInBlock = 'T', kFailed = 'E' };

  explicit Transaction(Connection& connection) : connection_(connection) {}

  Status status() const { return status_; }
  bool holds_snapshot() const { return is_begun_; }
  bool is_read_only() const { return modes_.read_only.value_or(*defaults_.read_only); }
  bool is_repeatable_read() const {
    return modes_.repeatable_read.value_or(*defaults_.repeatable_read);
  }
  const TransactionModes& defaults() const { return defaults_; }

  // What was done since the last commit becomes part of the block.
  void Begin(TransactionModes modes);
  void SetModes(TransactionModes modes);
  void SetDefaults(TransactionModes modes);

  // Call one of these before each statement of the library. Outside a block, changes commit
  // together at the next Commit, unless the caller knows that this one `is_alone`.
  void BeforeQuery();
  void BeforeChange(bool is_alone);

  void Commit();
  void Rollback();
  // After an error: a block then refuses all until it ends, and other changes are undone.
  void Abort();

  // The library has no savepoints, so RollBackTo works only where it would undo all changes or
  // none. It returns the count of `portals_opened` that the savepoint was defined with.
  void DefineSavepoint(const std::string& name, uint64_t portals_opened);
  void ReleaseSavepoint(const std::string& name);
  uint64_t RollBackTo(const std::string& name);

 private:
  struct Savepoint {
    std::string name;
    uint64_t changes;
    uint64_t portals_opened;
    bool was_begun;
  };

  void BeginInLibrary();
  void EndInLibrary(std::string_view sql);
  void End(std::string_view sql);
  std::vector<Savepoint>::iterator FindSavepoint(const std::string& name);

  Connection& connection_;
  Status status_ = Status::kIdle;
  TransactionModes defaults_ = {false, false};
  TransactionModes modes_;
  bool is_begun_ = false;  // In the library.
  uint64_t changes_ = 0;   // Counts the statements that may have made one.
  std::vector<Savepoint> savepoints_;
};

}  // namespace quern::server
