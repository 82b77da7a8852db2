// What an Appender holds.
#pragma once

#include "format/files.h"
#include "quern/appender.hpp"
#include "session/host/row_gatherer.h"
#include "session/instance.h"

namespace quern::internal {

class TableAppender {
 public:
  TableAppender(std::shared_ptr<Client> client, std::string_view table,
                std::span<const std::string> columns);

  std::span<const TableColumn> columns() const { return binding_.columns; }

  void AppendRow(std::span<const Value> row);
  void AppendColumns(std::span<const ColumnView> columns);
  void AppendJson(std::string_view events);
  void AppendArrow(ArrowArrayStream* rows);
  CommitReport Commit(std::span<const SourcePosition> positions);
  void Rollback() noexcept;

 private:
  // What the appender's names stand for in one version of the table.
  struct Binding {
    Binding(const Table& table, std::span<const std::string> names);

    std::vector<ColumnDefinition> Definitions() const;

    TableVersion table;
    std::vector<TableColumn> columns;
    bool is_identity;
  };

  // The appender's columns, for rows that may leave some out.
  struct NamedTarget {
    std::vector<TargetColumn> columns;
    std::vector<ExprPtr> filled;  // Each column, with a default that varies in place of NULL.
  };

  NamedTarget Target() const;
  Batch Computed(std::span<const ExprPtr> values, const Batch& input) const;

  CallGate& gate() const { return client_->instance().gate; }
  void CheckIntact() const;
  void PrepareToAppend();
  Transaction& Changes();
  bool TryCommitAtOnce();
  void Flush(bool may_be_refused);
  // Passes events to the transaction, where a rollup may still refuse a value.
  void HandOver(const Table& table, const Batch& events);
  Batch ToTableRows(Batch batch, const Table& table) const;
  void Reset() noexcept;

  const std::shared_ptr<Client> client_;
  const std::string table_;
  Engine& engine_;  // The database's, or that of the connection's temporary tables.
  Binding binding_;
  RowGatherer gathered_;
  CallGate::Held<Transaction> transaction_;
  CommitReport report_;
  uint64_t row_calls_ = 0;  // Of AppendRow since the last commit, refused ones included.
  bool has_lost_rows_ = false;
};

}  // namespace quern::internal
