#include <algorithm>

#include "base/error.h"
#include "column/text.h"
#include "format/text/text_table.h"
#include "format/text/type_guess.h"
#include "function/scalars/json_parser.h"

namespace quern::internal {
namespace {

constexpr size_t kSampleBytes = size_t{8} << 20;
// The sample grows to this while some column has had no value. No more is kept of a pipe.
constexpr size_t kLongSampleBytes = size_t{64} << 20;

// How a column's values fare against DATEFORMAT or TIMESTAMPFORMAT.
struct PatternMatches {
  void Add(const TimePattern& pattern, std::span<const Cell> texts) {
    const Vector times = pattern.Parse(texts);
    for (size_t row = 0; row < texts.size(); ++row) {
      if (IsMissingValue(TrimSpaces(texts[row]))) continue;
      ++(times.IsNull(row) ? missed : matched);
      iso += ParseTimestamp(texts[row]).has_value();
    }
  }

  size_t matched = 0;
  size_t missed = 0;
  size_t iso = 0;
};

struct ColumnSample {
  TypeGuess guess;
  PatternMatches as_date;
  PatternMatches as_timestamp;
};

class Sampler {
 public:
  Sampler(TextTable& table, const std::vector<TargetColumn>& target, const Context& context)
      : table_(table), options_(table.options), target_(target), context_(context) {
    if (!options_.date_format.empty()) date_pattern_.emplace("DATEFORMAT", options_.date_format);
    if (!options_.timestamp_format.empty()) {
      timestamp_pattern_.emplace("TIMESTAMPFORMAT", options_.timestamp_format);
    }
  }

  void Run() {
    for (size_t i = 0; i < table_.files.size() && (i == 0 || !HasEnough()); ++i) SampleFile(i);
    table_.names.Close();
    if (table_.names.size() == 0) {
      Fail(ErrorCode::kData, first_error_.empty()
                                 ? table_.files[0].path + " is empty, so it has no columns"
                                 : first_error_);
    }
    samples_.resize(table_.names.size());
    const std::optional<char> common_mark = CommonDecimalMark();
    for (size_t i = 0; i < samples_.size(); ++i) table_.columns.push_back(ReaderOf(i, common_mark));
    double bytes = 0;
    for (const InputFile& file : table_.files) bytes += static_cast<double>(file.bytes);
    table_.rows = static_cast<double>(rows_) * std::max(1.0, bytes / (stored_bytes_ + 1));
  }

 private:
  bool is_json() const { return options_.format == FileFormat::kJson; }
  bool IsInTarget(size_t column) const { return column < target_.size(); }

  // The type that the table or the file gives the column. Nothing if it has to be inferred.
  std::optional<Type> DeclaredType(size_t column) const {
    if (options_.all_varchar && !IsInTarget(column)) return TypeId::kVarchar;
    return table_.names.type(column);
  }

  bool HasEnough() const {
    if (options_.sample_rows) return rows_ >= *options_.sample_rows && table_.names.size() > 0;
    if (options_.add_columns) return false;
    if (!target_.empty()) return bytes_ >= kChunkBytes / 2;
    for (size_t column = 0; column < samples_.size(); ++column) {
      if (!DeclaredType(column) && !samples_[column].guess.has_values()) {
        return bytes_ >= kLongSampleBytes;
      }
    }
    return bytes_ >= kSampleBytes;
  }

  void SampleFile(size_t index) {
    const std::shared_ptr<TextFile> file = table_.Open(index, context_);
    const bool is_pipe = table_.files[index].is_pipe;
    suggests_comma_ |= file->format().traits().suggests_decimal_comma;
    has_semicolons_ |= file->format().traits().has_semicolons;
    has_epoch_seconds_ |= file->format().traits().has_epoch_seconds;
    std::deque<Chunk> kept;
    while (!HasEnough() && !(is_pipe && bytes_ >= kLongSampleBytes)) {
      // A CSV header has already said that there is nothing to add.
      if (options_.add_columns && !is_json() && bytes_ > 0 && table_.names.size() == target_.size())
        break;
      context_.CheckCancelled();
      std::optional<Chunk> chunk = file->NextChunk();
      if (!chunk) break;
      if (is_pipe) kept.push_back(*chunk);
      for (ChunkRecords batches(file, *chunk); batches.Next(records_);) SampleRecords(batches);
      bytes_ += chunk->text.size();
    }
    stored_bytes_ += static_cast<double>(file->stored_bytes_read());
    if (is_pipe) {
      file->PutBack(std::move(kept));
      table_.pipes[index].sampled = file;
    }
  }

  void SampleRecords(ChunkRecords& batches) {
    if (first_error_.empty() && !records_.errors.empty()) {
      const RejectedRow row = batches.Describe(records_, records_.errors[0]);
      first_error_ = Concat(row.file, " line ", row.line, ": ", row.reason);
    }
    const size_t rows =
        std::min<uint64_t>(records_.rows(), options_.sample_rows.value_or(UINT64_MAX) - rows_);
    samples_.resize(table_.names.size());
    for (size_t column = 0; column < samples_.size(); ++column) {
      const std::span<Cell> cells = records_.Column(column);
      if (cells.empty() || !NeedsSample(column)) continue;
      for (const RowError& error : records_.errors) cells[error.row] = {};
      SampleCells(column, cells.first(rows));
    }
    rows_ += rows;
  }

  void SampleCells(size_t column, std::span<Cell> cells) {
    ColumnSample& sample = samples_[column];
    if (const std::optional<Type> type = DeclaredType(column))
      sample.guess.set_declared_type(*type);
    for (const Cell cell : cells) {
      is_json() ? sample.guess.AddJson(cell) : sample.guess.AddCsv(cell);
    }
    if (!date_pattern_ && !timestamp_pattern_) return;
    for (Cell& cell : cells) {
      if (!is_json() || cell.empty()) continue;
      cell = IsJsonNull(cell) ? Cell() : TextOfJson(cell, *records_.arena);
    }
    if (date_pattern_) sample.as_date.Add(*date_pattern_, cells);
    if (timestamp_pattern_) sample.as_timestamp.Add(*timestamp_pattern_, cells);
  }

  // The values of a declared column still show how they are spelled.
  bool NeedsSample(size_t column) const {
    const std::optional<Type> type = DeclaredType(column);
    return !type || IsTime(*type) || type == TypeId::kBlob || (IsNumber(*type) && !is_json());
  }

  std::optional<char> OwnDecimalMark(size_t column) const {
    const TypeGuess& guess = samples_[column].guess;
    const std::optional<char> mark = guess.decimal_mark();
    if (const auto type = DeclaredType(column)) return IsNumber(*type) ? mark : std::nullopt;
    if (mark == ',' && (!suggests_comma_ || !guess.has_comma())) return std::nullopt;
    return IsNumber(guess.Result({.decimal_mark = mark})) ? mark : std::nullopt;
  }

  // The mark of all columns that show one, which settles 1,200 in the others.
  std::optional<char> CommonDecimalMark() const {
    std::optional<char> common;
    for (size_t column = 0; column < samples_.size(); ++column) {
      const std::optional<char> mark = OwnDecimalMark(column);
      if (mark && common && mark != common) return std::nullopt;
      if (mark) common = mark;
    }
    return common;
  }

  // A column's own option applies unless its values are all ISO 8601 and do not match it. The
  // other option applies if only it matches.
  std::optional<TimePattern> PatternOf(const ColumnSample& sample, Type type) const {
    while (type.id() == TypeId::kList) type = type.element();
    if (!IsTime(type)) return std::nullopt;
    const bool is_date = type == TypeId::kDate;
    const PatternMatches& own = is_date ? sample.as_date : sample.as_timestamp;
    const PatternMatches& other = is_date ? sample.as_timestamp : sample.as_date;
    if (own.matched == 0 && other.matched > 0) return is_date ? timestamp_pattern_ : date_pattern_;
    if (own.matched == 0 && own.missed > 0 && own.iso == own.missed) return std::nullopt;
    return is_date ? date_pattern_ : timestamp_pattern_;
  }

  ColumnReader ReaderOf(size_t column, std::optional<char> common_mark) const {
    Spelling spelling{.decimal_mark = options_.decimal_mark,
                      .date_order = options_.date_order,
                      .stated_epoch_digits = options_.epoch_digits};
    if (!spelling.decimal_mark) spelling.decimal_mark = OwnDecimalMark(column);
    if (!spelling.decimal_mark) spelling.decimal_mark = common_mark;
    if (!spelling.stated_epoch_digits && has_epoch_seconds_) spelling.stated_epoch_digits = 0;
    const ColumnSample& sample = samples_[column];
    sample.guess.CompleteSpelling(spelling);
    spelling.points_may_part_thousands =
        has_semicolons_ && !spelling.decimal_mark && sample.guess.points_may_part_thousands();
    const std::string& name = table_.names.name(column);
    const std::optional<Type> declared = DeclaredType(column);
    if (!declared) {
      const Type type = InferType(sample, spelling);
      return {{name, type}, true, std::move(spelling), options_};
    }
    spelling.time_pattern = PatternOf(sample, *declared);
    // Commas part the elements of a list, and 1,234 is an integer only if they part thousands.
    if (declared->id() == TypeId::kList ||
        (IsInteger(*declared) && !spelling.decimal_mark && !spelling.points_may_part_thousands &&
         !sample.guess.is_whole_with_decimal_comma())) {
      spelling.decimal_mark = '.';
    }
    return {IsInTarget(column) ? target_[column] : TargetColumn{name, *declared}, false,
            std::move(spelling), options_};
  }

  // Sets the time pattern of `spelling`, if the values all match one.
  Type InferType(const ColumnSample& sample, Spelling& spelling) const {
    if (sample.as_date.matched > 0 && sample.as_date.missed == 0) {
      spelling.time_pattern = date_pattern_;
      return TypeId::kDate;
    }
    if (sample.as_timestamp.matched > 0 && sample.as_timestamp.missed == 0) {
      spelling.time_pattern = timestamp_pattern_;
      return TypeId::kTimestamp;
    }
    const TypeGuess& guess = sample.guess;
    const Type type = guess.Result(spelling);
    // A column that matches a pattern only in part must not be read by other rules instead.
    if (IsTime(type) &&
        (type == TypeId::kDate ? sample.as_date : sample.as_timestamp).matched > 0) {
      spelling.time_pattern = PatternOf(sample, type);
    }
    // Numbers that contradict the option are reported, not made into text.
    const std::optional<char> own_mark = guess.decimal_mark();
    if (options_.decimal_mark && !IsNumber(type) && (own_mark != ',' || guess.has_comma()) &&
        IsNumber(guess.Result({.decimal_mark = own_mark}))) {
      return TypeId::kDouble;
    }
    return type;
  }

  TextTable& table_;
  const ReadOptions& options_;
  const std::vector<TargetColumn>& target_;
  const Context& context_;
  std::optional<TimePattern> date_pattern_;
  std::optional<TimePattern> timestamp_pattern_;
  std::vector<ColumnSample> samples_;
  Records records_;
  std::string first_error_;
  bool suggests_comma_ = false;
  bool has_semicolons_ = false;
  bool has_epoch_seconds_ = false;
  uint64_t rows_ = 0;
  size_t bytes_ = 0;
  double stored_bytes_ = 0;
};

}  // namespace

void SampleTextTable(TextTable& table, const std::vector<TargetColumn>& target,
                     const Context& context) {
  Sampler(table, target, context).Run();
}

}  // namespace quern::internal
