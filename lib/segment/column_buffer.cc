#include "segment/column_buffer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/exact_divisor.h"
#include "column/key_table.h"
#include "segment/row_order.h"
#include "simd/vectorized.h"

namespace quern::internal {
namespace {

constexpr uint32_t kUnknownId = 0xFFFF'FFFF;

// Scatters rather than gathers. A sort key mostly sends rows to a few thousand runs, whose ends
// stay in the processor's cache, whereas gathering would miss it for every row.
template <typename T>
void ScatterRows(const T* __restrict from, Rows places, T* __restrict to) {
  constexpr size_t kAhead = 64;
  size_t i = 0;
  for (; i + kAhead < places.size(); ++i) {
    __builtin_prefetch(to + places[i + kAhead], 1);
    to[places[i]] = from[i];
  }
  for (; i < places.size(); ++i) to[places[i]] = from[i];
}

// Turns ids below `count` into the codes of an unsorted dictionary, and returns the id of each
// code. NULL is `count` as both. Values of several rows come first, in the order of their first
// rows, which puts common ones close together. The others follow in the order of their rows, so
// that rows which are read together have theirs on the same pages.
template <typename Code>
std::vector<uint32_t> RenumberByUse(std::span<Code> ids, size_t count) {
  constexpr uint32_t kUnique = 0xFFFF'FFFF;
  constexpr uint32_t kRepeated = kUnique - 1;
  constexpr uint32_t kUnseen = kUnique - 2;
  constexpr size_t kAhead = 32;
  std::vector<uint32_t> codes(count + 1, kUnseen);
  const auto for_each_row = [&](auto visit) {
    for (size_t row = 0; row < ids.size(); ++row) {
      __builtin_prefetch(&codes[ids[std::min(row + kAhead, ids.size() - 1)]], 1);
      visit(ids[row], codes[ids[row]]);
    }
  };
  for_each_row([](Code, uint32_t& code) { code = code == kUnseen ? kUnique : kRepeated; });
  codes[count] = static_cast<uint32_t>(count);

  std::vector<uint32_t> order(count + 1);
  uint32_t next_repeated = 0;
  auto next_unique = static_cast<uint32_t>(std::ranges::count(codes, kRepeated));
  for_each_row([&](Code& id, uint32_t& code) {
    // Without branches, which would be mispredicted.
    const uint32_t known = code;
    code = known == kUnique ? next_unique : known == kRepeated ? next_repeated : known;
    next_unique += known == kUnique;
    next_repeated += known == kRepeated;
    order[known >= kRepeated ? code : count] = static_cast<uint32_t>(id);
    id = static_cast<Code>(code);
  });
  order.pop_back();
  return order;
}

}  // namespace

PackedNumbers::PackedNumbers(size_t count, uint64_t greatest)
    : width_(simd::UnpackedWidth(simd::PackedBits(greatest))),
      data_(std::make_unique_for_overwrite<char[]>(count * width_)) {}

void PackedNumbers::Scatter(Rows places) {
  auto moved = std::make_unique_for_overwrite<char[]>(places.size() * width_);
  With([&]<typename T>(const T* numbers) {
    ScatterRows(numbers, places, reinterpret_cast<T*>(moved.get()));
  });
  data_ = std::move(moved);
}

template <typename Number>
void ColumnBuffer::Pack(const Number* numbers, Chunk& chunk) const {
  const size_t rows = chunk.rows;
  std::unique_ptr<Number[]> patched;
  const auto first_value = std::find(chunk.nulls.begin(), chunk.nulls.end(), 0);
  chunk.has_values = chunk.nulls.empty() || first_value != chunk.nulls.end();
  if (!chunk.nulls.empty()) {  // What is under a NULL must not widen the range.
    const Number filler = chunk.has_values ? numbers[first_value - chunk.nulls.begin()] : 0;
    patched = std::make_unique_for_overwrite<Number[]>(rows);
    simd::Vectorized(instruction_set_, [=, nulls = chunk.nulls.data(), out = patched.get()] {
      std::transform(numbers, numbers + rows, nulls, out,
                     [=](Number number, uint8_t is_null) { return is_null ? filler : number; });
    });
    numbers = patched.get();
  }
  const auto [least, greatest] = simd::ExtremesOf(instruction_set_, numbers, rows);
  chunk.base = least;
  chunk.greatest = greatest;
  const auto base = static_cast<uint64_t>(least);
  chunk.offsets = PackedNumbers(rows, greatest - base);
  chunk.offsets.With([&]<typename T>(T* offsets) {
    simd::Transform(instruction_set_, numbers, rows, offsets,
                    [=](Number number) { return static_cast<T>(number - base); });
  });
}

size_t ColumnBuffer::AppendStrings(const Vector& values, Chunk& chunk) {
  const size_t rows = values.size();
  const auto ids = std::make_unique_for_overwrite<uint32_t[]>(rows);
  const bool by_code = values.is_dictionary() && values.dictionary()->size() <= kMaxSegmentRows;
  const Vector flat = by_code ? Vector() : values.Flatten();
  size_t grown = 0;
  {
    const MutexLock lock(mutex_);
    const size_t bytes_before = interner_.Bytes();
    if (by_code) {
      if (std::exchange(known_dictionary_, values.dictionary()) != values.dictionary()) {
        known_ids_.assign(known_dictionary_->size(), kUnknownId);
      }
      uint32_t* known = known_ids_.data();
      const auto look_up = simd::KernelsFor(instruction_set_).look_up;
      if (look_up(values.codes(), rows, known, ids.get()) == kUnknownId) {
        std::transform(values.codes(), values.codes() + rows, ids.get(), [&](uint32_t code) {
          if (known[code] == kUnknownId && !known_dictionary_->IsNull(code)) [[unlikely]] {
            interner_.Intern(values.values<std::string_view>() + code, 1, known + code);
          }
          return known[code];
        });
      }
    } else {
      // The runs between NULLs.
      for (size_t first = 0, end = 0; first < rows; first = end + 1) {
        const uint8_t* nulls = chunk.nulls.data();
        end = chunk.nulls.empty() ? rows : std::find(nulls + first, nulls + rows, 1) - nulls;
        interner_.Intern(flat.values<std::string_view>() + first, end - first, &ids[first]);
        if (end < rows) ids[end] = kUnknownId;
      }
    }
    grown = interner_.Bytes() - bytes_before;
  }
  Pack(ids.get(), chunk);
  return grown;
}

size_t ColumnBuffer::Append(size_t number, const Vector& values) {
  const size_t rows = values.size();
  Chunk chunk{.rows = rows};
  if (values.nulls() != nullptr) {
    chunk.nulls.resize(rows);
    if (values.is_flat()) {
      std::copy_n(values.nulls(), rows, chunk.nulls.begin());
    } else if (values.is_dictionary()) {
      std::transform(values.codes(), values.codes() + rows, chunk.nulls.begin(),
                     [nulls = values.nulls()](uint32_t code) { return nulls[code]; });
    } else {
      std::ranges::fill(chunk.nulls, values.nulls()[0]);
    }
    if (std::memchr(chunk.nulls.data(), 1, rows) == nullptr) chunk.nulls = {};
  }
  size_t bytes = sizeof(Chunk);
  const Physical physical = PhysicalOf(type_);
  if (physical == Physical::kBytes) {
    bytes += AppendStrings(values, chunk);
  } else if (physical == Physical::kInt) {
    Pack(values.Flatten().values<int64_t>(), chunk);
  } else if (physical == Physical::kFloat) {
    const Vector flat = values.Flatten();
    const auto numbers = std::make_unique_for_overwrite<int64_t[]>(rows);
    simd::Transform(instruction_set_, flat.values<double>(), rows, numbers.get(),
                    [](double value) { return OrderedBits(value); });
    Pack(numbers.get(), chunk);
  } else {
    std::vector<int64_t> numbers(rows);
    bool too_wide = false;
    for (size_t row = 0; row < rows; ++row) {
      numbers[row] = static_cast<int64_t>(values.At<Int128>(row));
      too_wide |= numbers[row] != values.At<Int128>(row);
    }
    for (size_t row = 0; too_wide && row < rows; ++row) {
      chunk.high_halves.push_back(static_cast<int64_t>(values.At<Int128>(row) >> 64));
    }
    Pack(numbers.data(), chunk);
  }
  bytes += rows * chunk.offsets.width() + chunk.nulls.size() + 8 * chunk.high_halves.size();
  const MutexLock lock(mutex_);
  chunks_.resize(std::max(chunks_.size(), number + 1));
  chunks_[number] = std::move(chunk);
  bytes_ += bytes;
  return bytes;
}

// Stops and returns false when `visit` does. Under a NULL is some other row's number.
template <typename Visit>
bool ColumnBuffer::ForEachNumber(const Chunk& chunk, Visit visit) {
  bool more = true;
  chunk.offsets.With([&, base = static_cast<uint64_t>(chunk.base)](const auto* offsets) {
    for (size_t r = 0; chunk.has_values && more && r < chunk.rows; ++r) {
      more = visit(static_cast<int64_t>(base + offsets[r]));
    }
  });
  return more;
}

// Quicker than the function above, since a loop without an early exit is vectorized.
template <typename Test>
bool ColumnBuffer::AllPass(const Chunk& chunk, Test test) const {
  if (!chunk.has_values) return true;
  uint64_t failures = 0;
  chunk.offsets.With([&, base = static_cast<uint64_t>(chunk.base)](const auto* offsets) {
    failures = simd::Vectorized(instruction_set_, [=, rows = chunk.rows] {
      uint64_t count = 0;
      for (size_t r = 0; r < rows; ++r) count += !test(static_cast<int64_t>(base + offsets[r]));
      return count;
    });
  });
  return failures == 0;
}

// Frees the chunks as it goes.
template <typename CodeOf>
PackedNumbers ColumnBuffer::Encode(uint64_t null_code, CodeOf code_of) {
  PackedNumbers codes(rows_, null_code);
  codes.With([&]<typename Code>(Code* all) {
    std::vector<Code> unplaced;
    for (size_t first = 0; Chunk & chunk : chunks_) {
      const size_t rows = chunk.rows;
      if (!places_.empty()) unplaced.resize(rows);
      Code* const out = places_.empty() ? all + first : unplaced.data();
      if (!chunk.has_values) {
        std::fill_n(out, rows, 0);
      } else {
        chunk.offsets.With([&, base = static_cast<uint64_t>(chunk.base)](const auto* offsets) {
          simd::Transform(instruction_set_, offsets, rows, out, [=](uint64_t offset) {
            return static_cast<Code>(code_of(static_cast<int64_t>(base + offset)));
          });
        });
      }
      std::transform(chunk.nulls.begin(), chunk.nulls.end(), out, out,
                     [null = static_cast<Code>(null_code)](uint8_t is_null, Code code) {
                       return is_null != 0 ? null : code;
                     });
      if (!places_.empty()) ScatterRows(out, places_.subspan(first, rows), all);
      first += rows;
      chunk = {};
    }
  });
  return codes;
}

// The chunks hold ids, which are positions in `values`.
template <typename SortIds>
CodedColumn ColumnBuffer::CodeIds(const Vector& values, SortIds sort_ids) {
  // A larger dictionary does not stay in the processor's cache, and takes long to read whole.
  constexpr size_t kLargestSortedBytes = 1 << 20;
  const size_t size = values.size();
  std::vector<uint32_t> order;
  CodedColumn coded = {{.kind = Coding::Kind::kDictionary, .null_code = size}};
  if (is_sort_key_ || PhysicalOf(type_) == Physical::kInt || IsFloat(type_) ||
      values.Bytes() <= kLargestSortedBytes) {
    order = sort_ids();
    std::vector<uint32_t> codes(size);
    for (uint32_t code = 0; code < size; ++code) codes[order[code]] = code;
    coded.codes = Encode(size, [code = codes.data()](int64_t id) { return code[id]; });
  } else {
    coded.coding.kind = Coding::Kind::kUnsortedDictionary;
    coded.codes = Encode(size, std::identity());
    coded.codes.With([&](auto* ids) { order = RenumberByUse(std::span(ids, rows_), size); });
  }
  coded.dictionary = values.Take(order);
  return coded;
}

CodedColumn ColumnBuffer::CodeStrings() {
  Vector values = Vector::Flat(type_, interner_.size());
  auto* strings = values.mutable_values<std::string_view>();
  for (size_t id = 0; id < values.size(); ++id) strings[id] = interner_[id];
  return CodeIds(values, [this] { return OrderOfStrings(interner_); });
}

CodedColumn ColumnBuffer::CodeByDictionary() {
  // Each row's number is replaced by its value's id, as it is for strings.
  const Type wide = Type::Decimal(38, 0);
  KeyTable table({&wide, 1});
  for (Chunk& chunk : chunks_) {
    if (!chunk.has_values) continue;
    Vector values = Vector::Flat(wide, chunk.rows);
    auto* out = values.mutable_values<Int128>();
    chunk.offsets.With([&](const auto* offsets) {
      for (size_t r = 0; r < chunk.rows; ++r) {
        const uint64_t low = static_cast<uint64_t>(chunk.base) + offsets[r];
        out[r] = chunk.high_halves.empty() ? Int128{static_cast<int64_t>(low)}
                                           : Int128{chunk.high_halves[r]} << 64 | low;
      }
    });
    std::vector<uint32_t> ids(chunk.rows);
    table.Insert({&values, 1}, HashKeys({&values, 1}).data(), ids.data());
    Pack(ids.data(), chunk);
  }
  const Vector distinct = table.Keys()[0];
  const auto* numbers = distinct.values<Int128>();
  Vector values = Vector::Flat(type_, table.size());
  for (size_t id = 0; id < values.size(); ++id) {
    if (PhysicalOf(type_) == Physical::kWide) {
      values.mutable_values<Int128>()[id] = numbers[id];
    } else if (IsFloat(type_)) {
      values.mutable_values<double>()[id] = FromOrderedBits(static_cast<int64_t>(numbers[id]));
    } else {
      values.mutable_values<int64_t>()[id] = static_cast<int64_t>(numbers[id]);
    }
  }
  return CodeIds(values, [&] {
    std::vector<uint32_t> order(values.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [numbers](uint32_t id) { return numbers[id]; });
    return order;
  });
}

// `number_of` never goes down. Returns nothing if a dictionary is better, or there is no code left
// for NULL.
template <typename NumberOf>
std::optional<CodedColumn> ColumnBuffer::CodeByOffset(Coding coding, NumberOf number_of) {
  std::optional<std::pair<int64_t, int64_t>> range;
  for (const Chunk& chunk : chunks_) {
    if (!chunk.has_values) continue;
    if (!range) range = {chunk.base, chunk.greatest};
    range = {std::min(range->first, chunk.base), std::max(range->second, chunk.greatest)};
  }
  if (!range) return CodedColumn{coding, {}, Encode(0, [](int64_t) { return 0; })};
  coding.base = number_of(range->first);
  const auto base = static_cast<uint64_t>(coding.base);
  const uint64_t span = number_of(range->second) - base;

  // The step is the greatest common divisor: timestamps are often whole seconds or milliseconds.
  coding.step = std::max<uint64_t>(span, 1);
  ExactDivisor divisor(coding.step);
  for (const Chunk& chunk : chunks_) {
    const auto is_on_step = [=](int64_t stored) {
      return divisor.Divides(number_of(stored) - base);
    };
    if (coding.step == 1 || AllPass(chunk, is_on_step)) continue;
    ForEachNumber(chunk, [&](int64_t stored) {
      const uint64_t offset = number_of(stored) - base;
      if (!divisor.Divides(offset))
        divisor = ExactDivisor(coding.step = std::gcd(coding.step, offset));
      return coding.step > 1;
    });
  }
  if (span > ~uint64_t{0} - coding.step || span / coding.step >= ~uint64_t{0} - 1)
    return std::nullopt;
  coding.null_code = span / coding.step + 1;
  if (coding.null_code > 0xFFFF'FFFF && HasFewValues()) return std::nullopt;
  return CodedColumn{coding, {}, Encode(coding.null_code, [=](int64_t stored) {
                       return divisor.Quotient(number_of(stored) - base);
                     })};
}

// The fewest decimal places that hold every double exactly, as prices and measurements mostly
// allow.
std::optional<uint8_t> ColumnBuffer::DecimalExponent() const {
  for (Coding coding; coding.exponent <= Coding::kLargestExponent; ++coding.exponent) {
    const auto fits = [divisor = coding.divisor()](int64_t bits) {
      return IsScaledExactly(FromOrderedBits(bits), divisor);
    };
    const auto all_fit = [&](const Chunk& chunk) {
      return (!chunk.has_values || fits(chunk.base)) && AllPass(chunk, fits);
    };
    if (std::ranges::all_of(chunks_, all_fit)) return coding.exponent;
  }
  return std::nullopt;
}

// An estimate by linear counting. A wrong one affects only the file's size.
bool ColumnBuffer::HasFewValues() const {
  const size_t few = std::min<size_t>(rows_ / 4, 50'000);
  std::vector<bool> seen(std::bit_ceil(8 * few + 1));
  size_t distinct = 0;
  return std::ranges::all_of(chunks_, [&](const Chunk& chunk) {
    return ForEachNumber(chunk, [&](int64_t number) {
      auto bit = seen[(HashWord(number) >> 24) & (seen.size() - 1)];
      distinct += bit ? 0 : 1;
      bit = true;
      return distinct <= few;
    });
  });
}

CodedColumn ColumnBuffer::FinishSortKey(std::span<const uint32_t> chunk_order, size_t rows) {
  is_sort_key_ = true;
  return Finish(chunk_order, rows);
}

CodedColumn ColumnBuffer::Finish(std::span<const uint32_t> chunk_order, size_t rows, Rows places) {
  std::vector<Chunk> ordered;
  for (const uint32_t number : chunk_order) ordered.push_back(std::move(chunks_[number]));
  chunks_ = std::move(ordered);
  rows_ = rows;
  places_ = places;
  if (PhysicalOf(type_) == Physical::kBytes) return CodeStrings();

  std::optional<CodedColumn> coded;
  if (const std::optional<uint8_t> exponent = IsFloat(type_) ? DecimalExponent() : std::nullopt) {
    const Coding coding{.kind = Coding::Kind::kScaled, .exponent = *exponent};
    coded = CodeByOffset(coding, [divisor = coding.divisor()](int64_t bits) {
      return static_cast<int64_t>(Scaled(FromOrderedBits(bits), divisor));
    });
  } else if (std::all_of(chunks_.begin(), chunks_.end(),
                         [](const Chunk& chunk) { return chunk.high_halves.empty(); })) {
    coded =
        CodeByOffset({.kind = IsFloat(type_) ? Coding::Kind::kFloatBits : Coding::Kind::kInteger},
                     [](int64_t number) { return number; });
  }
  return coded ? *std::move(coded) : CodeByDictionary();
}

}  // namespace quern::internal
