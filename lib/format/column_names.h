// Finds the column that a name in a file stands for.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "format/options.h"

namespace quern::internal {

inline constexpr size_t kMaxFileColumns = 10'000;

// The columns of the target table, followed by those that the files add. Thread-safe after Close.
class ColumnNames {
 public:
  ColumnNames(const std::vector<TargetColumn>& target, const ReadOptions& options);

  size_t size() const { return columns_.size(); }
  const std::string& name(size_t column) const { return names_[column]; }
  size_t target_size() const { return target_size_; }

  // The column's type in the target or, failing that, the type that a file declares for it.
  std::optional<Type> type(size_t column) const { return columns_[column].type; }
  // Ignored if the column has a type already, and after Close.
  void DeclareType(size_t column, Type type);

  // Matches the exact name, or else in any letter case, or else a target column whose name differs
  // only in spaces, hyphens and inner underscores.
  std::optional<size_t> Find(std::string_view name) const;
  // As Find, but until Close an unknown name becomes a new column, if the options allow that.
  std::optional<size_t> Resolve(std::string_view name);
  // Resolves the names of one header or object. Where several match one column, the closest match
  // gets it, and the others are different columns from then on. A column is returned twice only if
  // the names are equally close, which the caller reports.
  std::vector<std::optional<size_t>> ResolveAll(std::span<const std::string> names);
  void Close() { is_closed_ = true; }

  // Whether a name that is not found is an error, and the message for it.
  bool refuses_unknown() const { return refuses_unknown_; }
  std::string ExplainUnknown(std::string_view name) const;

 private:
  enum class Closeness { kExact, kOtherCase, kOtherPunctuation };
  struct Match {
    size_t column;
    Closeness closeness;
  };
  struct Column {
    std::string name_in_file;  // Differs from its name if that needed a suffix to be unique.
    std::optional<Type> type;
  };

  std::optional<Match> BestMatch(const std::string& name) const;
  // The column for a name that matches none: `name`, or else name_1, name_2 and so on. Starts at
  // `suffix`, and advances it.
  std::optional<size_t> SeparateColumn(const std::string& name, size_t& suffix);
  void Add(std::string name, Column column);

  std::vector<std::string> names_;
  std::vector<Column> columns_;
  std::unordered_map<std::string, size_t> by_name_in_file_;
  std::unordered_map<std::string, size_t> by_lower_case_;
  // The value is empty where two of the target's columns have the same letters.
  std::unordered_map<std::string, std::optional<size_t>> by_letters_;
  // Names that were seen beside a closer match for their column, and so never match loosely.
  std::unordered_set<std::string> outmatched_;
  size_t target_size_;
  bool is_json_;
  bool is_appended_;
  bool infers_;
  bool refuses_unknown_;
  bool is_closed_ = false;
};

}  // namespace quern::internal
