#include "transaction.h"

#include <algorithm>

#include "errors.h"
#include "text.h"

namespace quern::server {
namespace {

constexpr size_t kMaxSavepoints = 10'000;
constexpr size_t kMaxSavepointNameBytes = 1000;

void Override(TransactionModes& modes, TransactionModes with) {
  if (with.read_only) modes.read_only = with.read_only;
  if (with.repeatable_read) modes.repeatable_read = with.repeatable_read;
}

}  // namespace

void Transaction::Begin(TransactionModes modes) {
  SetModes(modes);
  status_ = Status::kInBlock;
}

void Transaction::SetModes(TransactionModes modes) {
  if (is_begun_ && modes.read_only.value_or(is_read_only()) != is_read_only()) {
    Fail(kActiveTransaction, "READ ONLY and READ WRITE come before a transaction's statements");
  }
  Override(modes_, modes);
}

void Transaction::SetDefaults(TransactionModes modes) {
  // They are for later transactions.
  if (status_ != Status::kIdle || is_begun_) modes_ = {is_read_only(), is_repeatable_read()};
  Override(defaults_, modes);
}

void Transaction::BeforeQuery() {
  if (status_ == Status::kInBlock && is_repeatable_read()) BeginInLibrary();
}

void Transaction::BeforeChange(bool is_alone) {
  ++changes_;
  // A statement in no transaction waits for others on its table, where one in a transaction would
  // conflict with them.
  if (status_ == Status::kInBlock || !is_alone || is_read_only()) BeginInLibrary();
}

void Transaction::BeginInLibrary() {
  if (is_begun_) return;
  connection_.Query(is_read_only() ? "BEGIN READ ONLY" : "BEGIN");
  is_begun_ = true;
}

void Transaction::EndInLibrary(std::string_view sql) {
  // COMMIT WITH has ended it already. If this fails, Abort comes here again.
  if (is_begun_ && connection_.in_transaction()) connection_.Query(sql);
  is_begun_ = false;
}

void Transaction::End(std::string_view sql) {
  status_ = Status::kIdle;
  modes_ = {};
  savepoints_.clear();
  EndInLibrary(sql);
}

void Transaction::Commit() { End("COMMIT"); }

void Transaction::Rollback() { End("ROLLBACK"); }

void Transaction::Abort() {
  // A COMMIT WITH that failed has ended the block.
  if (status_ == Status::kIdle || (is_begun_ && !connection_.in_transaction())) return Rollback();
  status_ = Status::kFailed;
  if (savepoints_.empty()) EndInLibrary("ROLLBACK");
}

void Transaction::DefineSavepoint(const std::string& name, uint64_t portals_opened) {
  if (status_ == Status::kIdle) Fail(kNoActiveTransaction, "SAVEPOINT needs a BEGIN before it");
  if (savepoints_.size() == kMaxSavepoints || name.size() > kMaxSavepointNameBytes) {
    Fail(kLimitExceeded, "a transaction has at most 10000 savepoints, with names of 1000 bytes");
  }
  savepoints_.push_back({name, changes_, portals_opened, is_begun_});
}

void Transaction::ReleaseSavepoint(const std::string& name) {
  savepoints_.erase(FindSavepoint(name), savepoints_.end());
}

uint64_t Transaction::RollBackTo(const std::string& name) {
  const auto savepoint = FindSavepoint(name);
  if (savepoint->changes != changes_) {
    if (savepoint->was_begun) {
      Fail(kFeatureNotSupported,
           "Quern cannot undo only a part of a transaction's changes; ROLLBACK all of it");
    }
    EndInLibrary("ROLLBACK");
    changes_ = savepoint->changes;
  }
  savepoints_.erase(savepoint + 1, savepoints_.end());
  status_ = Status::kInBlock;
  return savepoints_.back().portals_opened;
}

std::vector<Transaction::Savepoint>::iterator Transaction::FindSavepoint(const std::string& name) {
  const auto found = std::find_if(savepoints_.rbegin(), savepoints_.rend(),
                                  [&](const Savepoint& each) { return each.name == name; });
  if (found == savepoints_.rend()) Fail(kInvalidSavepoint, "there is no savepoint " + Quoted(name));
  return found.base() - 1;
}

}  // namespace quern::server
