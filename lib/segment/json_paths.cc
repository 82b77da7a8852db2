#include "segment/json_paths.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "column/text.h"
#include "function/evaluate.h"
#include "function/scalars/json.h"
#include "function/scalars/json_path.h"

namespace quern::internal {
namespace {

// With fewer distinct documents than this, parsing them for each query is cheap, so no paths are
// stored.
constexpr size_t kFewestDocuments = 256;
constexpr size_t kSampledDocuments = 512;
// A path is shared if it leads to a string, number or boolean in one row of this many.
constexpr size_t kSharedByOneIn = 10;
constexpr size_t kMostSharedPaths = 64;
constexpr size_t kMostKeysInPath = 8;

// The keys that lead from one object into the next.
using KeyPath = std::vector<std::string>;

std::string SpellingOf(const KeyPath& path) {
  std::string quoted = "$";
  for (const std::string& key : path) AppendJsonString(key, quoted += '.');
  return *JsonPath(quoted).Spelling();
}

// The entries that some of the rows' codes stand for. The code after the last entry's is NULL.
Vector EntriesOfRows(const Vector& entries, const PackedNumbers& codes, size_t first,
                     size_t count) {
  std::vector<uint32_t> positions(count);
  codes.With([&](const auto* all) { std::copy_n(all + first, count, positions.begin()); });
  std::vector<uint32_t> null_rows;
  for (uint32_t row = 0; row < count; ++row) {
    if (positions[row] < entries.size()) continue;
    null_rows.push_back(row);
    positions[row] = 0;
  }
  Vector values = entries.Take(positions);
  for (const uint32_t row : null_rows) values.SetNull(row);
  return values;
}

void CountPaths(std::string_view json, KeyPath& path, std::map<KeyPath, size_t>& counts) {
  constexpr size_t kMostCountedPaths = 16384;
  if (json.starts_with('{')) {
    std::string scratch;
    for (JsonItems items(json); path.size() < kMostKeysInPath && items.Next();) {
      path.emplace_back(JsonAsText(items.key(), scratch));
      CountPaths(items.value(), path, counts);
      path.pop_back();
    }
  } else if (!path.empty() && !json.starts_with('[') && json != "null" &&
             (counts.size() < kMostCountedPaths || counts.contains(path))) {
    ++counts[path];
  }
}

// The commonest paths in a sample of the rows, sorted.
std::vector<KeyPath> SharedPaths(const CodedColumn& documents, size_t rows) {
  std::map<KeyPath, size_t> counts;
  for (size_t draw = 0; draw < kSampledDocuments; ++draw) {
    const size_t row = (HashWord(draw) >> 32) % rows;
    const Vector document = EntriesOfRows(documents.dictionary, documents.codes, row, 1);
    KeyPath path;
    CountPaths(TrimSpaces(document.At<std::string_view>(0)), path, counts);
  }
  std::vector<KeyPath> shared;
  for (const auto& [path, count] : counts) {
    if (count * kSharedByOneIn >= kSampledDocuments) shared.push_back(path);
  }
  std::stable_sort(shared.begin(), shared.end(),
                   [&](const KeyPath& a, const KeyPath& b) { return counts[a] > counts[b]; });
  shared.resize(std::min(shared.size(), kMostSharedPaths));
  std::sort(shared.begin(), shared.end());
  return shared;
}

// Follows all of the sorted `paths` in one pass. Their first `depth` keys have led to `json`.
void FollowPaths(std::string_view json, std::span<const KeyPath> paths, size_t depth,
                 std::span<Vector> found, size_t row) {
  if (paths.empty() || !json.starts_with('{')) return;
  const auto key_of = [depth](const KeyPath& path) -> std::string_view { return path[depth]; };
  static_assert(kMostSharedPaths <= 64);
  uint64_t met = 0;  // Of a key that is repeated, the first counts.
  std::string scratch;
  for (JsonItems items(json); items.Next();) {
    const std::string_view key = JsonAsText(items.key(), scratch);
    size_t from = std::partition_point(paths.begin(), paths.end(),
                                       [&](const KeyPath& path) { return key_of(path) < key; }) -
                  paths.begin();
    size_t to = from;
    while (to < paths.size() && key_of(paths[to]) == key) ++to;
    if (from == to || (met >> from & 1) != 0) continue;
    met |= uint64_t{1} << from;
    if (paths[from].size() == depth + 1) {
      found[from++].mutable_values<std::string_view>()[row] = items.value();
    }
    FollowPaths(items.value(), paths.subspan(from, to - from), depth + 1, found.subspan(from), row);
  }
}

// For each path, what `->>` gives for each document.
std::vector<Vector> TextsAtPaths(const Vector& documents, std::span<const KeyPath> paths,
                                 const Context& context) {
  const size_t rows = documents.size();
  std::vector<Vector> found(paths.size());
  for (Vector& values : found) {
    values = Vector::Flat(TypeId::kJson, rows);
    std::fill_n(values.mutable_values<std::string_view>(), rows, "null");
  }
  for (size_t row = 0; row < rows; ++row) {
    FollowPaths(TrimSpaces(documents.At<std::string_view>(row)), paths, 0, found, row);
  }
  const ExprPtr as_text = MakeCall(
      "json_extract_string", {MakeColumn(0, TypeId::kJson), MakeConstant(Datum::Varchar("$"))});
  for (Vector& values : found) values = Evaluate(*as_text, {{values}, rows}, context);
  return found;
}

// The texts as the narrowest of INTEGER, BIGINT and DOUBLE that all of them are, if there is one.
// An integer must be written as Quern would write it, so that it casts to any type as its text
// does.
std::optional<Vector> TextsAsNumbers(const Vector& texts) {
  Vector integers = Vector::Flat(TypeId::kBigInt, texts.size());
  Vector doubles = Vector::Flat(TypeId::kDouble, texts.size());
  bool all_whole = true;
  bool all_narrow = true;
  for (size_t i = 0; i < texts.size(); ++i) {
    const auto text = texts.At<std::string_view>(i);
    const std::optional<double> number = ParseDouble(text);
    if (!number) return std::nullopt;
    const int64_t integer = ParseBigInt(text).value_or(0);
    all_whole = all_whole && std::to_string(integer) == text;
    all_narrow = all_narrow && std::in_range<int32_t>(integer);
    integers.mutable_values<int64_t>()[i] = integer;
    doubles.mutable_values<double>()[i] = *number;
  }
  if (texts.size() == 0) return std::nullopt;
  return !all_whole ? doubles : all_narrow ? integers.As(TypeId::kInteger) : integers;
}

CodedPath StartPath(std::string path, Type type, const Context& context) {
  return {.path = std::move(path),
          .type = type,
          .buffer = std::make_unique<ColumnBuffer>(type, context.instruction_set)};
}

}  // namespace

std::vector<CodedPath> CodeSharedPaths(const CodedColumn& documents, size_t rows,
                                       const Context& context) {
  if (documents.dictionary.size() < kFewestDocuments) return {};
  const std::vector<KeyPath> paths = SharedPaths(documents, rows);
  if (paths.empty()) return {};

  std::vector<uint32_t> chunks(CeilDiv(rows, kBatchRows));
  std::iota(chunks.begin(), chunks.end(), 0);
  const auto read_chunk = [rows](const Vector& entries, const PackedNumbers& codes, size_t chunk) {
    const size_t first = chunk * kBatchRows;
    return EntriesOfRows(entries, codes, first, std::min(kBatchRows, rows - first));
  };

  std::vector<CodedPath> columns;
  for (const KeyPath& path : paths)
    columns.push_back(StartPath(SpellingOf(path), TypeId::kVarchar, context));
  context.ForEach(chunks.size(), [&](size_t chunk) {
    const std::vector<Vector> texts =
        TextsAtPaths(read_chunk(documents.dictionary, documents.codes, chunk), paths, context);
    for (size_t i = 0; i < paths.size(); ++i) columns[i].buffer->Append(chunk, texts[i]);
  });

  columns.resize(2 * paths.size());
  context.ForEach(paths.size(), [&](size_t i) {
    CodedPath& text = columns[i];
    text.coded = text.buffer->Finish(chunks, rows);
    const std::optional<Vector> numbers = TextsAsNumbers(text.coded.dictionary);
    if (!numbers) return;
    CodedPath& number = columns[paths.size() + i] = StartPath(text.path, numbers->type(), context);
    for (const uint32_t chunk : chunks) {
      number.buffer->Append(chunk, read_chunk(*numbers, text.coded.codes, chunk));
    }
    number.coded = number.buffer->Finish(chunks, rows);
  });
  std::erase_if(columns, [](const CodedPath& column) { return column.buffer == nullptr; });
  return columns;
}

}  // namespace quern::internal
