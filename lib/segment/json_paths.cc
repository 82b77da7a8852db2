// Finds the paths that many of a JSON column's documents share, and makes columns of them.

#include <algorithm>
#include <map>
#include <set>

#include "column/text.h"
#include "function/evaluate.h"
#include "function/scalars/json.h"
#include "function/scalars/json_path.h"
#include "segment/derived_columns.h"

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

// What a sample of the rows has at one path.
struct PathSample {
  size_t scalars = 0;
  size_t arrays = 0;
  std::set<std::string_view> distinct_arrays;
};

void SamplePaths(std::string_view json, KeyPath& path, std::map<KeyPath, PathSample>& samples) {
  constexpr size_t kMostSampledPaths = 16384;
  if (json.starts_with('{')) {
    std::string scratch;
    for (JsonItems items(json); path.size() < kMostKeysInPath && items.Next();) {
      path.emplace_back(JsonAsText(items.key(), scratch));
      SamplePaths(items.value(), path, samples);
      path.pop_back();
    }
  } else if (!path.empty() && json != "null" &&
             (samples.size() < kMostSampledPaths || samples.contains(path))) {
    PathSample& sample = samples[path];
    ++(json.starts_with('[') ? sample.arrays : sample.scalars);
    if (json.starts_with('[')) sample.distinct_arrays.insert(json);
  }
}

// The commonest paths in a sample of the rows, each with the type of its column.
std::map<KeyPath, Type> SharedPaths(const CodedColumn& documents, size_t rows) {
  constexpr size_t kLeastRepeatsOfArray = 8;
  std::map<KeyPath, PathSample> samples;
  documents.codes.With([&](const auto* codes) {
    for (size_t draw = 0; draw < kSampledDocuments; ++draw) {
      const size_t code = codes[(HashWord(draw) >> 32) % rows];
      if (code >= documents.dictionary.size()) continue;
      KeyPath path;
      SamplePaths(TrimSpaces(documents.dictionary.At<std::string_view>(code)), path, samples);
    }
  });
  std::multimap<size_t, std::pair<KeyPath, Type>, std::greater<>> by_count;
  for (const auto& [path, sample] : samples) {
    if (sample.scalars * kSharedByOneIn >= kSampledDocuments) {
      by_count.insert({sample.scalars, {path, TypeId::kVarchar}});
    } else if (sample.arrays * kSharedByOneIn >= kSampledDocuments &&
               sample.arrays >= kLeastRepeatsOfArray * sample.distinct_arrays.size()) {
      by_count.insert({sample.arrays, {path, TypeId::kJson}});
    }
  }
  std::map<KeyPath, Type> shared;
  for (const auto& [count, path_and_type] : by_count) {
    if (shared.size() < kMostSharedPaths) shared.insert(path_and_type);
  }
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

// For each path, the value that each document has there, as it is written.
std::vector<Vector> ValuesAtPaths(const Vector& documents, std::span<const KeyPath> paths) {
  const size_t rows = documents.size();
  std::vector<Vector> found(paths.size());
  for (Vector& values : found) {
    values = Vector::Flat(TypeId::kJson, rows);
    std::fill_n(values.mutable_values<std::string_view>(), rows, std::string_view());
  }
  for (size_t row = 0; row < rows; ++row) {
    FollowPaths(TrimSpaces(documents.At<std::string_view>(row)), paths, 0, found, row);
  }
  for (Vector& values : found) {
    for (size_t row = 0; row < rows; ++row) {
      if (values.values<std::string_view>()[row].empty()) values.SetNull(row);
    }
  }
  return found;
}

// What `->` gives for the values or, if `type` is VARCHAR, what `->>` gives.
Vector ExtractedAs(Type type, Vector values) {
  std::string scratch;
  std::string_view* texts = values.mutable_values<std::string_view>();
  for (size_t row = 0; row < values.size(); ++row) {
    const std::string_view value = texts[row];
    if (value.empty()) continue;
    if (value[0] == '[' || value[0] == '{') {
      texts[row] = MinifiedJson(values.arena(), value);
    } else if (type == TypeId::kVarchar && value[0] == 'n') {
      values.SetNull(row);
    } else if (type == TypeId::kVarchar && value[0] == '"') {
      texts[row] = JsonAsText(value, scratch);
      if (texts[row].data() == scratch.data()) texts[row] = values.arena().Copy(scratch);
    }
  }
  return values.As(type);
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

}  // namespace

std::vector<DerivedColumn> DeriveJsonPaths(const CodedColumn& documents, size_t rows,
                                           const Context& context) {
  if (documents.dictionary.size() < kFewestDocuments) return {};
  std::vector<KeyPath> paths;
  std::vector<DerivedColumn> columns;
  for (const auto& [path, type] : SharedPaths(documents, rows)) {
    paths.push_back(path);
    columns.push_back(StartDerivedColumn(SpellingOf(path), type, context));
  }
  if (paths.empty()) return {};

  const EntryDeriver deriver(documents, rows);
  context.ForEach(deriver.batches(), [&](size_t batch) {
    std::vector<Vector> values = ValuesAtPaths(deriver.ReadSource(batch), paths);
    for (size_t i = 0; i < paths.size(); ++i) {
      columns[i].buffer->Append(batch, ExtractedAs(columns[i].type, std::move(values[i])));
    }
  });

  columns.resize(2 * paths.size());
  context.ForEach(paths.size(), [&](size_t i) {
    DerivedColumn& text = columns[i];
    deriver.FinishEntries(text);
    if (const std::optional<Vector> numbers = TextsAsNumbers(text.coded.dictionary)) {
      DerivedColumn& number = columns[paths.size() + i];
      number = StartDerivedColumn(text.path, numbers->type(), context);
      for (size_t batch = 0; batch < deriver.batches(); ++batch) {
        number.buffer->Append(batch, deriver.Read(*numbers, &text.coded.codes, batch));
      }
      deriver.FinishEntries(number);
      deriver.SpreadToRows(number);
    }
    deriver.SpreadToRows(text);
  });
  std::erase_if(columns, [](const DerivedColumn& column) { return column.buffer == nullptr; });
  return columns;
}

}  // namespace quern::internal
