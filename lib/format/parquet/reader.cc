#include <algorithm>
#include <atomic>
#include <map>

#include "format/column_names.h"
#include "format/parquet/file.h"
#include "format/parquet/parquet.h"
#include "format/parquet/status.h"
#include "function/evaluate.h"
#include "function/prunable.h"

namespace quern::internal {
namespace {

// Parquet files as one table, with their columns matched by name.
struct ParquetTable {
  struct Place {
    size_t position;
    Type type;
  };
  struct File {
    InputFile input;
    std::map<size_t, Place> places;  // By the table's column.
  };
  struct Group {
    size_t file;
    int index;
    int64_t rows;
  };

  void AddFile(const InputFile& input, ColumnNames& names);

  std::vector<TargetColumn> columns;
  std::vector<File> files;
  std::vector<Group> groups;
};

void ParquetTable::AddFile(const InputFile& input, ColumnNames& names) {
  const std::string& path = input.path;
  const ParquetFile parquet(input);
  File file{input};
  const Schema schema = parquet.schema();
  std::vector<std::string> file_names;
  for (const Field& field : schema) file_names.push_back(field.name);
  const std::vector<std::optional<size_t>> resolved = names.ResolveAll(file_names);
  for (size_t position = 0; position < schema.size(); ++position) {
    const auto& [name, type] = schema[position];
    const std::optional<size_t> column = resolved[position];
    if (!column && names.refuses_unknown()) {
      Fail(ErrorCode::kData, path, ": ", names.ExplainUnknown(name));
    }
    if (!column) continue;
    if (!file.places.emplace(*column, Place{position, type}).second) {
      Fail(ErrorCode::kData, path, " has the column ", Quoted(name), " twice");
    }
    if (*column == columns.size()) columns.push_back({names.name(*column), type});
    if (*column < names.target_size()) continue;
    const std::optional<Type> common = CommonType(columns[*column].type, type);
    if (!common) {
      Fail(ErrorCode::kData, path, ": the column ", Quoted(name), " is ", type, ", but ",
           columns[*column].type, " in an earlier file");
    }
    columns[*column].type = *common;
  }
  int index = 0;
  for (const int64_t rows : parquet.RowsOfGroups()) groups.push_back({files.size(), index++, rows});
  files.push_back(std::move(file));
}

// A row group is a piece.
class ParquetSource final : public Source, public Prunable {
 public:
  ParquetSource(std::shared_ptr<const ParquetTable> table, std::vector<size_t> positions)
      : table_(std::move(table)), positions_(std::move(positions)) {}

  void NeedOnly(const ExprPtr& condition) override {
    for (const ExprPtr& part : Conjuncts(condition)) {
      if (std::optional<ValueRanges> values = RangesOf(*part)) {
        wanted_.emplace_back(positions_[ColumnsOf(*part)[0]], *std::move(values));
      }
    }
  }

  size_t Start(const Context& context) override {
    context_ = &context;
    return std::max<size_t>(table_->groups.size(), 1);
  }
  std::unique_ptr<Cursor> Open() override { return std::make_unique<Reader>(*this); }

 private:
  class Reader final : public Cursor {
   public:
    explicit Reader(ParquetSource& source) : source_(source), table_(*source.table_) {}

    std::optional<Batch> Next() override {
      for (;;) {
        source_.context_->CheckCancelled();
        if (rows_left_ > 0) return InParquetFile(file_->path(), [&] { return NextOfGroup(); });
        cursor_ = nullptr;
        rows_ = nullptr;
        piece_ = source_.next_group_++;
        if (piece_ >= table_.groups.size()) return std::nullopt;
        const ParquetTable::Group& group = table_.groups[piece_];
        const ParquetTable::File& file = table_.files[group.file];
        if (!file_ || file_->path() != file.input.path) file_.emplace(file.input);
        InParquetFile(file.input.path, [&] {
          if (MayMatch(file, group.index)) StartGroup(file, group);
        });
      }
    }

   private:
    bool MayMatch(const ParquetTable::File& file, int group) const {
      return std::ranges::all_of(source_.wanted_, [&](const auto& wanted) {
        const auto place = file.places.find(wanted.first);
        if (place == file.places.end() || place->second.type != table_.columns[wanted.first].type) {
          return true;
        }
        const std::optional<ValueRanges> present = file_->ValuesIn(group, place->second.position);
        if (!present) return true;
        const ValueRanges both = present->Intersect(wanted.second);
        return both.with_null || !both.ranges.empty();
      });
    }

    void StartGroup(const ParquetTable::File& file, const ParquetTable::Group& group) {
      std::vector<size_t> read;
      values_.clear();
      for (const size_t position : source_.positions_) {
        const TargetColumn& column = table_.columns[position];
        const auto place = file.places.find(position);
        if (place == file.places.end()) {
          values_.push_back(
              MakeConstant(column.absent.is_null() ? Datum::Null(column.type) : column.absent));
          continue;
        }
        const size_t index = std::ranges::find(read, place->second.position) - read.begin();
        if (index == read.size()) read.push_back(place->second.position);
        values_.push_back(MakeCast(MakeColumn(static_cast<ColumnId>(index), place->second.type),
                                   column.type, CastMode::kAssign));
      }
      rows_left_ = group.rows;
      if (read.empty()) return;
      rows_ = file_->Read(group.index, read);
      rows_->Start(*source_.context_);
      cursor_ = rows_->Open();
    }

    Batch NextOfGroup() {
      const std::optional<Batch> read =
          cursor_ ? cursor_->Next() : Batch{.rows = std::min<size_t>(rows_left_, kBatchRows)};
      if (!read) Fail(ErrorCode::kData, "a row group has fewer rows than the footer says");
      rows_left_ -= static_cast<int64_t>(read->rows);
      Batch batch{.rows = read->rows, .piece = piece_};
      for (const ExprPtr& value : values_) {
        try {
          batch.columns.push_back(Evaluate(*value, *read, *source_.context_));
        } catch (const Error& error) {
          const TargetColumn& column = table_.columns[source_.positions_[batch.columns.size()]];
          Fail(error.code(), "column ", Quoted(column.name), ": ", error.what());
        }
      }
      return batch;
    }

    ParquetSource& source_;
    const ParquetTable& table_;
    std::optional<ParquetFile> file_;
    SourcePtr rows_;
    std::unique_ptr<Cursor> cursor_;  // Null if no column is read.
    std::vector<ExprPtr> values_;
    int64_t rows_left_ = 0;
    size_t piece_ = 0;
  };

  const std::shared_ptr<const ParquetTable> table_;
  const std::vector<size_t> positions_;
  std::vector<std::pair<size_t, ValueRanges>> wanted_;  // With the table's column.
  const Context* context_ = nullptr;
  std::atomic<size_t> next_group_ = 0;
};

}  // namespace

FileTable OpenParquet(const std::vector<InputFile>& files, const ReadOptions& options,
                      const std::vector<TargetColumn>& target) {
  const auto table = std::make_shared<ParquetTable>();
  table->columns = target;
  ColumnNames names(target, options);
  for (const InputFile& file : files) {
    if (file.is_pipe) Fail(ErrorCode::kInvalid, file.path, " is a pipe; save Parquet to a file");
    table->AddFile(file, names);
  }
  FileTable out;
  for (const TargetColumn& column : table->columns)
    out.schema.push_back({column.name, column.type});
  for (const ParquetTable::Group& group : table->groups)
    out.rows += static_cast<double>(group.rows);
  out.open = [table](std::vector<size_t> positions) {
    return std::make_unique<ParquetSource>(table, std::move(positions));
  };
  return out;
}

}  // namespace quern::internal
