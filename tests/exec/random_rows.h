// Seeded rows for the operators' tests, which compare them with plain loops over Datums.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "base/worker_pool.h"
#include "column/source.h"
#include "column/vector_builder.h"

namespace quern::internal::operator_tests {

using Row = std::vector<Datum>;
using RowList = std::vector<Row>;

class RandomRows {
 public:
  explicit RandomRows(uint64_t seed) : engine_(seed) {}

  size_t Below(size_t bound) { return engine_() % bound; }
  template <typename Items>
  auto OneOf(const Items& items) {
    return items[Below(std::size(items))];
  }

  // One of about `variety` values, among them the awkward ones, or NULL.
  Datum Value(Type type, size_t variety) {
    if (Below(10) == 0) return Datum::Null(type);
    const int64_t n = static_cast<int64_t>(Below(variety)) - 3;
    switch (type.id()) {
      case TypeId::kInteger:
        return Datum::Of(type, n);
      case TypeId::kBigInt:
        return Datum::BigInt(n == -3 ? INT64_MIN : n == 1 ? INT64_MAX : n * 1'000'000'007);
      case TypeId::kDouble:
        return Datum::Double(n == -3 ? std::nan("") : n == 1 ? -0.0 : static_cast<double>(n) / 4);
      case TypeId::kVarchar:
        return Datum::Varchar(std::string(std::abs(n * 7 % 23) * (n == 2 ? 20 : 1), 'a') +
                              (n < 0 ? std::string(-n - 1, '\0') : std::to_string(n)));
      default:
        return Datum::Of(type, (Int128{n / 3} << 64) + (Int128{n % 3} << 63));
    }
  }

  // Each row has its number as one more column.
  RowList Table(std::span<const Type> types, size_t rows, size_t variety) {
    RowList table(rows);
    for (size_t r = 0; r < rows; ++r) {
      for (const Type type : types) table[r].push_back(Value(type, variety));
      table[r].push_back(Datum::Of(TypeId::kInteger, static_cast<int64_t>(r)));
    }
    return table;
  }

  // In batches of any size, whose columns are flat or share a dictionary. It asks for many cursors.
  SourcePtr SourceOf(const RowList& rows, size_t most_per_batch = 300) {
    std::vector<std::shared_ptr<const Vector>> whole;
    for (size_t c = 0; !rows.empty() && c < rows[0].size(); ++c) {
      VectorBuilder column(rows[0][c].type());
      for (const Row& row : rows) column.AddDatum(row[c]);
      whole.push_back(std::make_shared<Vector>(column.Finish()));
    }
    std::vector<Batch> batches;
    for (size_t first = 0; first < rows.size(); first += batches.back().rows) {
      Batch& batch = batches.emplace_back();
      batch.rows = std::min(1 + Below(most_per_batch), rows.size() - first);
      for (const std::shared_ptr<const Vector>& column : whole) {
        Vector coded = Vector::Dictionary(column, batch.rows);
        std::iota(coded.mutable_codes(), coded.mutable_codes() + batch.rows, first);
        batch.columns.push_back(Below(2) == 0 ? coded : coded.Flatten());
      }
    }
    return std::make_unique<Eager>(MakeBatchSource(std::move(batches)));
  }

 private:
  struct Eager final : Source {
    explicit Eager(SourcePtr input) : input(std::move(input)) {}
    size_t Start(const Context& context) override { return input->Start(context) + 3; }
    std::unique_ptr<Cursor> Open() override { return input->Open(); }

    SourcePtr input;
  };

  std::mt19937_64 engine_;
};

// Threads and a budget to run with.
struct Machine {
  explicit Machine(size_t threads, size_t bytes = SIZE_MAX) : pool(threads), memory(bytes) {}

  // Each row as text.
  std::vector<std::string> Run(SourcePtr source) {
    std::vector<std::string> lines;
    for (const Batch& batch : Collect(*source, context)) {
      for (size_t r = 0; r < batch.rows; ++r) {
        std::string& line = lines.emplace_back();
        for (const Vector& column : batch.columns) line += column.Get(r).ToString() + "|";
      }
    }
    return lines;
  }

  WorkerPool pool;
  MemoryBudget memory;
  Context context = {.pool = &pool, .memory = &memory};
};

inline std::vector<std::string> TextOf(const RowList& rows) {
  std::vector<std::string> lines;
  for (const Row& row : rows) {
    std::string& line = lines.emplace_back();
    for (const Datum& value : row) line += value.ToString() + "|";
  }
  return lines;
}

inline std::vector<std::string> Sorted(std::vector<std::string> lines) {
  std::sort(lines.begin(), lines.end());
  return lines;
}

inline std::vector<Type> KeyTypes() {
  return {TypeId::kInteger, TypeId::kBigInt, TypeId::kDouble, TypeId::kVarchar,
          Type::Decimal(30, 0)};
}

}  // namespace quern::internal::operator_tests
