#include <algorithm>
#include <atomic>

#include "column/refused_row.h"
#include "format/parquet/column_assembler.h"
#include "format/parquet/dataset.h"
#include "format/parquet/errors.h"
#include "format/parquet/parquet.h"
#include "function/evaluate.h"
#include "function/prunable.h"

namespace quern::internal::parquet {
namespace {

// Reads one row group, as columns of the table.
class GroupReader {
 public:
  GroupReader(const Dataset& table, const Dataset::Group& group, std::shared_ptr<const File> file,
              const std::vector<size_t>& positions, ReadContext& reading)
      : file_(std::move(file)), group_(group) {
    const Dataset::Member& member = table.files[group.file];
    std::map<size_t, ColumnId> inputs;  // By position in the file, as a query may read one twice.
    for (const size_t position : positions) {
      const TargetColumn& column = table.columns[position];
      ExprPtr value;
      if (const auto own = member.columns.find(position); own != member.columns.end()) {
        const size_t in_file = own->second.position;
        const auto [input, is_new] = inputs.emplace(in_file, inputs.size());
        if (is_new) {
          inputs_.push_back(in_file);
          InColumn(in_file,
                   [&] { assemblers_.emplace_back(*file_, group.index, in_file, reading); });
        }
        value = MakeColumn(input->second, own->second.type);
        // Impala and early Hive do not mark their strings as text, and a cast would escape them.
        const bool wants_text = column.type == TypeId::kVarchar || column.type == TypeId::kJson;
        if (wants_text && value->type == TypeId::kBlob) value = MakeCall("decode", {value});
      } else {
        value = MakeConstant(ConstantOf(table, member, position));
      }
      outputs_.push_back({column.name, NamingColumnIn(column.name, [&] {
                            return MakeCast(value, column.type, CastMode::kAssign);
                          })});
    }
  }

  // The value in all of a file's rows of a column that is not in the file.
  static Datum ConstantOf(const Dataset& table, const Dataset::Member& member, size_t position) {
    const TargetColumn& column = table.columns[position];
    const auto folder = member.folder_values.find(position);
    const Datum& value = folder != member.folder_values.end() ? folder->second : column.absent;
    return NamingColumnIn(column.name, [&] {
      return EvaluateConstant(*MakeCast(MakeConstant(value), column.type, CastMode::kAssign));
    });
  }

  uint64_t rows_left() const { return group_.rows - rows_read_; }

  // At least one row.
  Batch Read(size_t most_rows, const Context& context) {
    size_t rows = std::min<uint64_t>(most_rows, rows_left());
    for (size_t i = 0; i < assemblers_.size(); ++i) {
      InColumn(inputs_[i], [&] { rows = std::min(rows, assemblers_[i].MostRows()); });
    }
    Batch read{.rows = rows};
    for (size_t i = 0; i < assemblers_.size(); ++i) {
      InColumn(inputs_[i], [&] {
        read.columns.push_back(assemblers_[i].Read(rows));
        if (rows == rows_left()) assemblers_[i].ExpectEnd();
      });
    }
    Batch batch{.rows = rows};
    for (const Output& output : outputs_) {
      const auto convert = [&](size_t first, size_t count) {
        return NamingColumnIn(output.name, [&] {
          return count == rows ? Evaluate(*output.value, read, context)
                               : Evaluate(*output.value, read.Slice(first, count), context);
        });
      };
      batch.columns.push_back(NamingRowIn(rows, group_.rows_before + rows_read_, convert));
    }
    rows_read_ += rows;
    return batch;
  }

 private:
  struct Output {
    std::string_view name;
    ExprPtr value;  // Of the assemblers' vectors.
  };

  void InColumn(size_t in_file, absl::FunctionRef<void()> work) const {
    const auto place = [&] {
      return Concat("row group ", group_.index + 1, ", column ",
                    Quoted(file_->columns()[in_file].node.name));
    };
    NamingPlaceIn(place, work);
  }

  const std::shared_ptr<const File> file_;
  const Dataset::Group& group_;
  std::vector<size_t> inputs_;  // For each assembler, its position in the file.
  std::deque<ColumnAssembler> assemblers_;
  std::vector<Output> outputs_;
  uint64_t rows_read_ = 0;
};

// A row group is a piece.
class DatasetSource final : public Source, public Prunable {
 public:
  DatasetSource(std::shared_ptr<const Dataset> table, std::vector<size_t> positions)
      : table_(std::move(table)), positions_(std::move(positions)), open_(table_->files.size()) {}

  void NeedOnly(const ExprPtr& condition) override {
    for (const ExprPtr& part : Conjuncts(condition)) {
      if (std::optional<ValueRanges> values = RangesOf(*part)) {
        wanted_.emplace_back(positions_[ColumnsOf(*part)[0]], *std::move(values));
      }
    }
  }

  // The readers keep to about a quarter of the memory, with fewer threads if pages are large.
  size_t Start(const Context& context) override {
    context_ = &context;
    size_t page_bytes = 1;
    size_t leaves = 1;
    for (const Dataset::Member& file : table_->files) {
      Dataset::FileColumn sum;
      for (const size_t position : positions_) {
        const auto column = file.columns.find(position);
        if (column == file.columns.end()) continue;
        sum.page_bytes += column->second.page_bytes;
        sum.leaves += column->second.leaves;
      }
      page_bytes = std::max(page_bytes, sum.page_bytes);
      leaves = std::max(leaves, sum.leaves);
    }
    const size_t memory = (context.memory != nullptr ? context.memory->limit() : SIZE_MAX) / 4;
    const size_t cursors = std::max<size_t>(
        std::min({table_->groups.size(), context.threads(), memory / page_bytes}), 1);
    batch_bytes_ = std::min<size_t>(memory / cursors / 8, 4 << 20);
    remote_read_bytes_ = std::clamp<size_t>(memory / cursors / 2 / leaves, 16 << 10, 16 << 20);
    return cursors;
  }

  std::unique_ptr<Cursor> Open() override { return std::make_unique<Reader>(*this); }

 private:
  class Reader final : public Cursor {
   public:
    explicit Reader(DatasetSource& source)
        : source_(source),
          table_(*source.table_),
          reading_{source.context_->memory, source.remote_read_bytes_} {}

    std::optional<Batch> Next() override {
      for (;;) {
        source_.context_->CheckCancelled();
        if (group_ && group_->rows_left() > 0) return NamingPlaceIn(path(), [&] { return Read(); });
        group_.reset();
        piece_ = source_.next_group_++;
        if (piece_ >= table_.groups.size()) return std::nullopt;
        NamingPlaceIn(path(), [&] { StartGroup(table_.groups[piece_]); });
      }
    }

   private:
    const std::string& path() const { return table_.files[table_.groups[piece_].file].input.path; }

    void StartGroup(const Dataset::Group& group) {
      const Dataset::Member& member = table_.files[group.file];
      if (!source_.FoldersMayMatch(member)) return;
      file_ = source_.OpenFile(group.file);
      if (!source_.StatisticsMayMatch(member, *file_, group.index)) return;
      group_.emplace(table_, group, file_, source_.positions_, reading_);
    }

    // Nothing tells how large rows are once they are decoded, so batches start small and grow.
    Batch Read() {
      constexpr size_t kMostRows = 4 * kBatchRows;
      constexpr size_t kGrowth = 16;
      Batch batch = group_->Read(batch_rows_, *source_.context_);
      batch.piece = piece_;
      const size_t fitting = source_.batch_bytes_ / (batch.Bytes() / batch.rows + 1);
      batch_rows_ = std::clamp<size_t>(fitting, 1, std::min(kGrowth * batch_rows_, kMostRows));
      return batch;
    }

    DatasetSource& source_;
    const Dataset& table_;
    ReadContext reading_;
    std::shared_ptr<const File> file_;  // Kept open for its next row group.
    std::optional<GroupReader> group_;
    size_t piece_ = 0;
    size_t batch_rows_ = 16;
  };

  // The threads that are in one file share its footer.
  struct OpenFileSlot {
    Mutex mutex;
    std::weak_ptr<const File> file ABSL_GUARDED_BY(mutex);
  };

  std::shared_ptr<const File> OpenFile(size_t index) {
    OpenFileSlot& slot = open_[index];
    const MutexLock lock(slot.mutex);
    std::shared_ptr<const File> file = slot.file.lock();
    if (file != nullptr) return file;
    const Dataset::Member& member = table_->files[index];
    file = std::make_shared<const File>(member.input, context_->memory);
    if (file->footer_checksum() != member.footer_checksum) {
      Fail(ErrorCode::kData, "the file was changed while it was being read");
    }
    slot.file = file;
    return file;
  }

  static bool Overlap(const ValueRanges& a, const ValueRanges& b) {
    const ValueRanges both = a.Intersect(b);
    return both.with_null || !both.ranges.empty();
  }

  bool FoldersMayMatch(const Dataset::Member& member) const {
    return std::ranges::all_of(wanted_, [&](const auto& wanted) {
      if (!member.folder_values.contains(wanted.first)) return true;
      const Datum value = GroupReader::ConstantOf(*table_, member, wanted.first);
      if (value.is_null()) return wanted.second.with_null;
      const ValueRange point{{ValueEdge::Side::kBefore, value}, {ValueEdge::Side::kAfter, value}};
      return Overlap({{point}}, wanted.second);
    });
  }

  bool StatisticsMayMatch(const Dataset::Member& member, const File& file, size_t group) const {
    return std::ranges::all_of(wanted_, [&](const auto& wanted) {
      const auto own = member.columns.find(wanted.first);
      return own == member.columns.end() ||
             own->second.type != table_->columns[wanted.first].type ||
             Overlap(file.ValuesIn(group, own->second.position), wanted.second);
    });
  }

  const std::shared_ptr<const Dataset> table_;
  const std::vector<size_t> positions_;
  std::vector<std::pair<size_t, ValueRanges>> wanted_;  // With the table's column.
  std::vector<OpenFileSlot> open_;                      // For each file.
  const Context* context_ = nullptr;
  size_t batch_bytes_ = 0;
  size_t remote_read_bytes_ = 0;
  std::atomic<size_t> next_group_ = 0;
};

}  // namespace
}  // namespace quern::internal::parquet

namespace quern::internal {

FileTable OpenParquet(const std::vector<InputFile>& files, const ReadOptions& options,
                      const std::vector<TargetColumn>& target, const Context& context) {
  const auto table = std::make_shared<const parquet::Dataset>(
      parquet::OpenDataset(files, options, target, context));
  FileTable out;
  for (const TargetColumn& column : table->columns) {
    out.schema.push_back({column.name, column.type});
  }
  for (const auto& group : table->groups) out.rows += static_cast<double>(group.rows);
  out.open = [table](std::vector<size_t> positions) {
    return std::make_unique<parquet::DatasetSource>(table, std::move(positions));
  };
  return out;
}

}  // namespace quern::internal
