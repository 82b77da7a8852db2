#include "exec/scan/term_reader.h"

#include <algorithm>
#include <bit>

#include "base/stack.h"
#include "column/key_table.h"
#include "exec/scan.h"
#include "function/evaluate.h"

namespace quern::internal {
namespace {

// Beyond this many entries, a table that is not stored anyway falls out of the processor's cache.
constexpr uint64_t kMostTabulated = 1 << 17;

// Adds the grains through which `expr` sees its column. False if it also sees it bare.
bool CollectTermGrains(const Expr& expr, std::vector<TimeGrain>& grains) {
  CheckStack();
  if (!expr.is_call()) return expr.is_constant();
  const auto is_column = [](const ExprPtr& arg) { return arg->is_column(); };
  if (expr.function->grain && std::any_of(expr.args.begin(), expr.args.end(), is_column)) {
    grains.push_back(*expr.function->grain);
    return true;
  }
  return std::all_of(expr.args.begin(), expr.args.end(),
                     [&](const ExprPtr& arg) { return CollectTermGrains(*arg, grains); });
}

// Buckets of one width, throughout each of which an expression of a timestamp has one value.
std::optional<TimeGrain> EvenGrainOf(const Expr& expr, TimeSpan span) {
  std::vector<TimeGrain> grains;
  if (!CollectTermGrains(expr, grains)) return std::nullopt;
  const auto serves = [&](const TimeGrain& even) {
    return std::all_of(grains.begin(), grains.end(), [&](const TimeGrain& grain) {
      return even == grain || even.Refines(grain, span);
    });
  };
  for (const TimeGrain& grain : grains) {
    if (grain.micros > 0 && grain.zone.empty() && serves(grain)) return grain;
  }
  for (const int64_t micros : {kMicrosPerDay, kMicrosPerHour, 15 * kMicrosPerMinute}) {
    if (serves({.micros = micros})) return TimeGrain{.micros = micros};
  }
  return std::nullopt;
}

bool HasOneValue(const Vector& values) {
  for (size_t row = 1; row < values.size(); ++row) {
    if (CompareRows(values, 0, values, row) != 0) return false;
  }
  // -0.0 equals 0.0, but does not print as it does.
  return !IsFloat(values.type()) || values.At<double>(0) != 0;
}

uint64_t CodeAt(simd::Codes codes, size_t row) {
  return simd::WithCodes(codes, [row](const auto* data) { return uint64_t{data[row]}; });
}

}  // namespace

TermReader::TermReader(const Term& term, const Segment& segment, int64_t first_row_id,
                       size_t expected_rows, const Context& context)
    : term_(term),
      context_(context),
      kernels_(simd::KernelsFor(context.instruction_set)),
      first_row_id_(first_row_id),
      column_(segment.FindColumn(term.column.id)),
      expr_(term.expr) {
  if (column_ == nullptr) return;
  if (column_->type() != term.column.type) {
    const ExprPtr widened = MakeCast(MakeColumn(0, column_->type()), term.column.type);
    expr_ =
        Rewrite(expr_, [&](const ExprPtr& node) { return node->is_column() ? widened : nullptr; });
  }
  const std::vector<ColumnId>& sort_key = segment.info().sort_key;
  is_sorted_ = !sort_key.empty() && sort_key[0] == term.column.id;
  if (column_->coding().kind == Coding::Kind::kDictionary)
    dictionary_ = column_->ReadDictionary(context_);
  TabulateBuckets(expected_rows);
  if (table_ == nullptr) TabulateCodes(expected_rows);
}

void TermReader::TabulateCodes(size_t expected_rows) {
  const uint64_t codes = column_->code_count();
  if (dictionary_ == nullptr && codes > kMostTabulated) return;
  if (!expr_->is_column()) {
    if (codes <= expected_rows / 2) Tabulate(*column_->ReadDictionary(context_));
  } else if (term_.is_key && codes / 8 <= expected_rows) {
    table_ = column_->ReadDictionary(context_);
  }
}

void TermReader::TabulateBuckets(size_t expected_rows) {
  // Within this span, a double tells which side of an edge a time is on.
  constexpr int64_t kLongestSpan = int64_t{1} << 48;
  const Coding& coding = column_->coding();
  if (expr_->is_column() || column_->type() != TypeId::kTimestamp || dictionary_ != nullptr ||
      column_->has_nulls()) {
    return;
  }
  const TimeSpan span = {coding.base, coding.NumberOf(coding.null_code - 1) + 1};
  const std::optional<TimeGrain> grain = EvenGrainOf(*expr_, span);
  if (!grain) return;
  const int64_t first_edge = grain->Floor(span.from);
  if (Int128{span.to} - first_edge > kLongestSpan) return;
  const size_t count = CeilDiv(span.to - first_edge, grain->micros);
  if (count > std::min<uint64_t>(expected_rows, kMostTabulated)) return;

  Vector edges = Vector::Flat(TypeId::kTimestamp, count);
  for (size_t i = 0; i < count; ++i) {
    // The grain holds only within the span, so the first bucket is judged where that starts.
    edges.mutable_values<int64_t>()[i] =
        std::max(first_edge + static_cast<int64_t>(i) * grain->micros, span.from);
  }
  if (Tabulate(edges)) buckets_ = {first_edge, grain->micros};
}

bool TermReader::Tabulate(const Vector& inputs) {
  const std::optional<Vector> computed = TryForEach(*expr_, inputs, context_);
  if (!computed) return false;
  Vector values = computed->Flatten();
  if (HasOneValue(values)) {
    values = values.Slice(0, 1);
  } else if (term_.is_key && values.size() > 256 && values.size() <= kMostTabulated) {
    // The fewer the codes, the more keys an aggregation can combine into one slot.
    KeyTable distinct({{values.type()}});
    entry_of_.resize(values.size());
    distinct.Find({&values, 1}, HashKeys({&values, 1}).data(), entry_of_.data());
    values = distinct.Keys()[0];
  }
  table_ = std::make_shared<const Vector>(std::move(values));
  return true;
}

Vector TermReader::Read(const Selection& rows) {
  if (table_ != nullptr && table_->size() == 1) return table_->Repeat(0, rows.count);
  if (table_ == nullptr) {
    Vector values = ReadValues(rows);
    if (expr_->is_column()) return values;
    return Evaluate(*expr_, {{std::move(values)}, rows.count}, context_);
  }
  Vector entries = buckets_ ? ReadBuckets(rows) : ReadEntries(table_, rows);
  if (!entry_of_.empty() && entries.is_dictionary()) {
    uint32_t* codes = entries.mutable_codes();
    for (size_t i = 0; i < rows.count; ++i) codes[i] = entry_of_[codes[i]];
  }
  return entries;
}

simd::Codes TermReader::CodesOf(const Selection& rows) {
  if (block_.memory == nullptr || block_number_ != rows.block) {
    block_ = column_->ReadBlock(rows.block);
    block_number_ = rows.block;
  }
  return block_.codes(rows.first);
}

// Where many rows are wanted, packing whole registers of codes beats fetching each.
TermReader::Located TermReader::Locate(const Selection& rows) {
  constexpr size_t kLeastRowsInWord = 8;
  const simd::Codes codes = CodesOf(rows);
  if (rows.mask == nullptr || kernels_.pick_codes == nullptr || codes.width > sizeof(uint32_t)) {
    return {codes, rows.positions};
  }
  const size_t first_word = rows[0] / 64;
  const size_t words = rows[rows.count - 1] / 64 + 1 - first_word;
  if (rows.count < kLeastRowsInWord * words) return {codes, rows.positions};
  // The words at either end may have rows of the slices before and after.
  picked_.resize(std::max(picked_.size(), rows.count + 2 * 64 + simd::kPositionSlack));
  kernels_.pick_codes(block_.codes(64 * first_word), rows.mask + first_word, words, picked_.data());
  const int before = std::popcount(rows.mask[first_word] & ((uint64_t{1} << rows[0] % 64) - 1));
  return {{picked_.data() + before, sizeof(uint32_t)}, nullptr};
}

Vector TermReader::ReadValues(const Selection& rows) {
  if (term_.column.id == kRowIdColumn) return ReadRowIds(rows);
  if (column_ == nullptr) {
    const Datum& absent = term_.column.absent;
    return Vector::Constant(absent.is_null() ? Datum::Null(term_.column.type) : absent, rows.count);
  }
  if (dictionary_ != nullptr) return ReadEntries(dictionary_, rows);

  const Coding& coding = column_->coding();
  const BlockStats& stats = column_->stats(rows.block);
  const bool may_have_nulls = stats.top == coding.null_code;
  Vector numbers = Vector::Flat(TypeId::kBigInt, stats.is_constant() ? 1 : rows.count);
  auto* out = numbers.mutable_values<int64_t>();
  if (stats.is_constant()) {
    out[0] = coding.NumberOf(stats.low);
    return column_->ValuesOf(std::move(numbers), may_have_nulls, kernels_).Repeat(0, rows.count);
  }
  const auto [codes, positions] = Locate(rows);
  kernels_.decode(codes, positions, rows.count, coding.NumberOf(stats.low), coding.step, out);
  return column_->ValuesOf(std::move(numbers), may_have_nulls, kernels_);
}

Vector TermReader::ReadEntries(const std::shared_ptr<const Vector>& table, const Selection& rows) {
  const BlockStats& stats = column_->stats(rows.block);
  if (stats.is_constant()) {
    return table->Repeat(entry_of_.empty() ? stats.low : entry_of_[stats.low], rows.count);
  }
  Vector entries = Vector::Dictionary(table, rows.count);
  const auto [codes, positions] = Locate(rows);
  kernels_.decode_codes(codes, positions, rows.count, static_cast<uint32_t>(stats.low),
                        entries.mutable_codes());
  return entries;
}

Vector TermReader::ReadBuckets(const Selection& rows) {
  const Coding& coding = column_->coding();
  const BlockStats& stats = column_->stats(rows.block);
  const auto bucket_of = [&](uint64_t code) {
    return (coding.NumberOf(code) - buckets_->first_edge) / buckets_->width;
  };
  int64_t first = bucket_of(stats.low);
  int64_t last = bucket_of(stats.high);
  if (first != last && is_sorted_) {
    const simd::Codes codes = CodesOf({rows.block});
    first = bucket_of(stats.low + CodeAt(codes, rows[0]));
    last = bucket_of(stats.low + CodeAt(codes, rows[rows.count - 1]));
  }
  if (first == last)
    return table_->Repeat(entry_of_.empty() ? first : entry_of_[first], rows.count);

  // Half a microsecond keeps a time that is on an edge from being rounded to before it.
  const auto width = static_cast<double>(buckets_->width);
  const auto start = static_cast<double>(coding.NumberOf(stats.low) - buckets_->first_edge) + 0.5;
  Vector entries = Vector::Dictionary(table_, rows.count);
  const auto [codes, positions] = Locate(rows);
  kernels_.scale_codes(codes, positions, rows.count, static_cast<double>(coding.step) / width,
                       start / width, entries.mutable_codes());
  return entries;
}

Vector TermReader::ReadRowIds(const Selection& rows) const {
  Vector ids = Vector::Flat(TypeId::kBigInt, rows.count);
  for (size_t i = 0; i < rows.count; ++i) {
    ids.mutable_values<int64_t>()[i] =
        first_row_id_ + static_cast<int64_t>(rows.block * kBlockRows + rows[i]);
  }
  return ids;
}

std::optional<Vector> TryForEach(const Expr& expr, const Vector& inputs, const Context& context) {
  // In pieces, so that what is computed on the way stays in the cache, and cancelling is prompt.
  constexpr size_t kPiece = 8 * kBatchRows;
  VectorBuilder all(expr.type);
  for (size_t first = 0; first < inputs.size(); first += kPiece) {
    context.CheckCancelled();
    const size_t count = std::min(kPiece, inputs.size() - first);
    Vector piece;
    try {
      piece = Evaluate(expr, {{inputs.Slice(first, count)}, count}, context);
    } catch (const Error&) {
      return std::nullopt;
    }
    if (count == inputs.size()) return piece;
    all.Reserve(inputs.size());
    all.Append(piece);
  }
  return all.Finish();
}

}  // namespace quern::internal
