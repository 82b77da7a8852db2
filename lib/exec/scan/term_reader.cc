#include "exec/scan/term_reader.h"

#include <algorithm>
#include <numeric>

#include "base/stack.h"
#include "column/key_table.h"
#include "column/vector_builder.h"
#include "exec/scan.h"
#include "exec/scan/try_evaluate.h"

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

}  // namespace

TermReader::TermReader(const Term& term, const Segment& segment, int64_t first_row_id,
                       size_t expected_rows, BlockReader& blocks, const Context& context)
    : term_(term),
      context_(context),
      kernels_(simd::KernelsFor(context.instruction_set)),
      blocks_(blocks),
      first_row_id_(first_row_id),
      expected_rows_(expected_rows),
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
  TabulateBuckets();
  if (table_ == nullptr) TabulateCodes();
}

void TermReader::TabulateCodes() {
  const uint64_t codes = column_->code_count();
  const Dictionary* dictionary = column_->dictionary();
  if (dictionary == nullptr && codes > kMostTabulated) return;
  if (!expr_->is_column()) {
    const bool may_be_too_large = dictionary != nullptr && !dictionary->fits_in_memory() &&
                                  PhysicalOf(expr_->type) == Physical::kBytes;
    if (!PaysToTabulate(*column_, expected_rows_) || may_be_too_large) return;
    Tabulate(codes, [this](auto visit) { column_->ForEachValue(context_, visit); });
  } else if (term_.is_key && codes / 8 <= expected_rows_) {
    // Grouping on codes spares each row a hash and a comparison, which cost as much as reading it.
    table_ = dictionary != nullptr ? dictionary->ReadAllIfCheaper(2 * expected_rows_, context_)
                                   : column_->ReadAllValues(context_);
  }
}

void TermReader::TabulateBuckets() {
  // Within this span, a double tells which side of an edge a time is on.
  constexpr int64_t kLongestSpan = int64_t{1} << 48;
  const Coding& coding = column_->coding();
  if (expr_->is_column() || column_->type() != TypeId::kTimestamp || coding.has_dictionary() ||
      column_->has_nulls()) {
    return;
  }
  const TimeSpan span = {coding.base, coding.NumberOf(coding.null_code - 1) + 1};
  const std::optional<TimeGrain> grain = EvenGrainOf(*expr_, span);
  if (!grain) return;
  const int64_t first_edge = grain->Floor(span.from);
  if (Int128{span.to} - first_edge > kLongestSpan) return;
  const size_t count = CeilDiv(span.to - first_edge, grain->micros);
  if (count > std::min<uint64_t>(expected_rows_, kMostTabulated)) return;

  Vector edges = Vector::Flat(TypeId::kTimestamp, count);
  for (size_t i = 0; i < count; ++i) {
    // The grain holds only within the span, so the first bucket is judged where that starts.
    edges.mutable_values<int64_t>()[i] =
        std::max(first_edge + static_cast<int64_t>(i) * grain->micros, span.from);
  }
  if (Tabulate(count, [&](auto visit) { ForEachSlice(edges, context_, visit); })) {
    buckets_ = {first_edge, grain->micros};
  }
}

template <typename ForEachPiece>
bool TermReader::Tabulate(size_t count, ForEachPiece for_each_piece) {
  // The fewer the codes of a key, the more keys an aggregation can combine into one slot. So its
  // values are rid of repeats, for as long as they have many.
  const Type type = expr_->type;
  std::optional<KeyTable> distinct;
  if (term_.is_key && count > 256) distinct.emplace(std::span(&type, 1));
  std::vector<uint32_t> entry_of;
  Vector values;
  VectorBuilder pieces(type);
  size_t done = 0;
  for_each_piece([&](const Vector& inputs) {
    const std::optional<Vector> piece = TryEvaluate(*expr_, inputs, context_);
    if (!piece) return false;
    const size_t first = std::exchange(done, done + inputs.size());
    if (distinct && distinct->size() > std::max<size_t>(kMostTabulated, first / 2)) {
      pieces.Append(std::exchange(distinct, std::nullopt)->Keys()[0]);
    }
    if (distinct || !entry_of.empty()) entry_of.resize(done);
    if (distinct) {
      distinct->Insert({&*piece, 1}, HashKeys({&*piece, 1}).data(), &entry_of[first]);
    } else if (inputs.size() == count) {
      values = piece->Flatten();
    } else {
      if (!entry_of.empty()) std::iota(&entry_of[first], entry_of.data() + done, pieces.size());
      pieces.Reserve(count);
      pieces.Append(*piece);
    }
    return true;
  });
  if (done < count) return false;
  if (pieces.size() > 0) values = pieces.Finish();
  if (distinct) values = distinct->Keys()[0];
  if (HasOneValue(values)) values = values.Slice(0, 1);
  table_ = std::make_shared<const Vector>(std::move(values));
  entry_of_ = std::move(entry_of);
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

Vector TermReader::ReadFromDictionary(const Selection& rows) {
  const Dictionary& dictionary = *column_->dictionary();
  if (entries_ == nullptr) entries_ = dictionary.ReadAllIfCheap(context_);
  // A LIMIT may soon end the scan, so the rows that it expects count only once many have come.
  const size_t enough_rows = 1 + column_->code_count() / 8;
  if (entries_ == nullptr && rows_taken_ < enough_rows &&
      (rows_taken_ += rows.count) >= enough_rows) {
    entries_ = dictionary.ReadAllIfCheaper(expected_rows_, context_);
  }
  if (entries_ != nullptr) return ReadEntries(entries_, rows);

  const BlockStats& stats = column_->stats(rows.block);
  const auto lowest = static_cast<uint32_t>(stats.low);
  if (stats.is_constant()) return dictionary.Take({&lowest, 1}, context_).Repeat(0, rows.count);
  std::vector<uint32_t> entries(rows.count);
  const auto [codes, positions] = blocks_.Unpack(*column_, rows);
  kernels_.decode_codes(codes, positions, rows.count, lowest, entries.data());
  return dictionary.Take(entries, context_);
}

Vector TermReader::ReadValues(const Selection& rows) {
  if (term_.column.id == kRowIdColumn) return ReadRowIds(rows);
  if (column_ == nullptr) {
    const Datum& absent = term_.column.absent;
    return Vector::Constant(absent.is_null() ? Datum::Null(term_.column.type) : absent, rows.count);
  }
  if (column_->dictionary() != nullptr) return ReadFromDictionary(rows);

  const Coding& coding = column_->coding();
  const BlockStats& stats = column_->stats(rows.block);
  const bool may_have_nulls = stats.top == coding.null_code;
  Vector numbers = Vector::Flat(TypeId::kBigInt, stats.is_constant() ? 1 : rows.count);
  auto* out = numbers.mutable_values<int64_t>();
  if (stats.is_constant()) {
    out[0] = coding.NumberOf(stats.low);
    return column_->ValuesOf(std::move(numbers), may_have_nulls, context_.instruction_set)
        .Repeat(0, rows.count);
  }
  const auto [codes, positions] = blocks_.Unpack(*column_, rows);
  kernels_.decode(codes, positions, rows.count, coding.NumberOf(stats.low), coding.step, out);
  return column_->ValuesOf(std::move(numbers), may_have_nulls, context_.instruction_set);
}

Vector TermReader::ReadEntries(const std::shared_ptr<const Vector>& table, const Selection& rows) {
  const BlockStats& stats = column_->stats(rows.block);
  if (stats.is_constant()) {
    return table->Repeat(entry_of_.empty() ? stats.low : entry_of_[stats.low], rows.count);
  }
  Vector entries = Vector::Dictionary(table, rows.count);
  const auto [codes, positions] = blocks_.Unpack(*column_, rows);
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
    const simd::PackedCodes codes = blocks_.Read(*column_, rows);
    first = bucket_of(stats.low + codes[rows[0]]);
    last = bucket_of(stats.low + codes[rows[rows.count - 1]]);
  }
  if (first == last)
    return table_->Repeat(entry_of_.empty() ? first : entry_of_[first], rows.count);

  // Half a microsecond keeps a time that is on an edge from being rounded to before it.
  const auto width = static_cast<double>(buckets_->width);
  const auto start = static_cast<double>(coding.NumberOf(stats.low) - buckets_->first_edge) + 0.5;
  Vector entries = Vector::Dictionary(table_, rows.count);
  const auto [codes, positions] = blocks_.Unpack(*column_, rows);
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

}  // namespace quern::internal
