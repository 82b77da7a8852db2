#include <algorithm>

#include "base/error.h"
#include "format/text/json_parser.h"
#include "format/text/text_table.h"
#include "format/text/type_guess.h"

namespace quern::internal {
namespace {

constexpr size_t kSampleBytes = size_t{8} << 20;
// While a column has had no value; also the most that is kept of a pipe.
constexpr size_t kLongSampleBytes = size_t{64} << 20;

class Sampler {
 public:
  Sampler(TextTable& table, const std::vector<TargetColumn>& target, const Context& context)
      : table_(table), options_(table.options), target_(target), context_(context) {}

  void Run() {
    for (size_t i = 0; i < table_.files.size() && (i == 0 || !HasEnough()); ++i) SampleFile(i);
    table_.names.Close();
    if (table_.names.size() == 0) {
      Fail(ErrorCode::kData, first_error_.empty()
                                 ? table_.files[0].path + " is empty, so it has no columns"
                                 : first_error_);
    }
    guesses_.resize(table_.names.size());
    const std::optional<char> common_mark = CommonDecimalMark();
    for (size_t i = 0; i < guesses_.size(); ++i) table_.columns.push_back(ReaderOf(i, common_mark));
    double bytes = 0;
    for (const InputFile& file : table_.files) bytes += static_cast<double>(file.bytes);
    table_.rows = static_cast<double>(rows_) * std::max(1.0, bytes / (stored_bytes_ + 1));
  }

 private:
  bool is_json() const { return options_.format == FileFormat::kJson; }
  bool Infers(size_t column) const { return column >= target_.size(); }

  bool HasEnough() const {
    if (options_.sample_rows) return rows_ >= *options_.sample_rows && table_.names.size() > 0;
    if (options_.add_columns) return false;
    if (!target_.empty()) return bytes_ >= kChunkBytes / 2;
    const bool all_known = std::ranges::all_of(guesses_, &TypeGuess::has_values);
    return bytes_ >= (all_known || options_.all_varchar ? kSampleBytes : kLongSampleBytes);
  }

  void SampleFile(size_t index) {
    const std::shared_ptr<TextFile> file = table_.Open(index, context_);
    const bool is_pipe = table_.files[index].is_pipe;
    suggests_comma_ |= file->format().SuggestsDecimalComma();
    std::deque<Chunk> kept;
    while (!HasEnough() && !(is_pipe && bytes_ >= kLongSampleBytes)) {
      // A CSV header has already said that there is nothing to add.
      if (options_.add_columns && !is_json() && bytes_ > 0 && !Infers(table_.names.size() - 1))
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
    guesses_.resize(table_.names.size());
    for (size_t column = 0; column < guesses_.size(); ++column) {
      const std::span<Cell> cells = records_.Column(column);
      if (cells.empty() || !NeedsGuess(column)) continue;
      for (const RowError& error : records_.errors) cells[error.row] = {};
      for (const Cell cell : cells.first(rows)) {
        is_json() ? guesses_[column].AddJson(cell, json_) : guesses_[column].AddCsv(cell);
      }
    }
    rows_ += rows;
  }

  // The values of a declared column still show how they are spelled.
  bool NeedsGuess(size_t column) const {
    if (Infers(column)) return !options_.all_varchar;
    return IsTime(target_[column].type) || (IsNumber(target_[column].type) && !is_json());
  }

  std::optional<char> OwnDecimalMark(size_t column) const {
    const std::optional<char> mark = guesses_[column].decimal_mark();
    if (!Infers(column)) return IsNumber(target_[column].type) ? mark : std::nullopt;
    if (mark == ',' && !suggests_comma_) return std::nullopt;
    return IsNumber(guesses_[column].Result(mark)) ? mark : std::nullopt;
  }

  // The mark of all columns that show one, which settles 1,200 in the others.
  std::optional<char> CommonDecimalMark() const {
    std::optional<char> common;
    for (size_t column = 0; column < guesses_.size(); ++column) {
      const std::optional<char> mark = OwnDecimalMark(column);
      if (mark && common && mark != common) return std::nullopt;
      if (mark) common = mark;
    }
    return common;
  }

  ColumnReader ReaderOf(size_t column, std::optional<char> common_mark) const {
    const TypeGuess& guess = guesses_[column];
    Spelling spelling{options_.decimal_mark, options_.date_order};
    if (!spelling.decimal_mark) spelling.decimal_mark = OwnDecimalMark(column);
    if (!spelling.decimal_mark) spelling.decimal_mark = common_mark;
    if (spelling.date_order == DateOrder::kUnknown) spelling.date_order = guess.date_order();
    if (!Infers(column)) {
      // A list in a CSV cell is JSON.
      if (target_[column].type.id() == TypeId::kList) spelling.decimal_mark = '.';
      return {target_[column], false, spelling, options_};
    }
    // Numbers that contradict the option are reported, not made into text.
    Type type = guess.Result(spelling.decimal_mark);
    if (options_.decimal_mark && !IsNumber(type) && IsNumber(guess.Result(guess.decimal_mark()))) {
      type = TypeId::kDouble;
    }
    return {{table_.names.name(column), type}, true, spelling, options_};
  }

  TextTable& table_;
  const ReadOptions& options_;
  const std::vector<TargetColumn>& target_;
  const Context& context_;
  std::vector<TypeGuess> guesses_;
  Records records_;
  JsonParser json_;
  std::string first_error_;
  bool suggests_comma_ = false;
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
