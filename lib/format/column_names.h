// Finds the column that a name in a file stands for.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "format/options.h"

namespace quern::internal {

inline constexpr size_t kMaxFileColumns = 10'000;

// The target's columns come first. Thread-safe once it is closed.
class ColumnNames {
 public:
  ColumnNames(const std::vector<TargetColumn>& target, const ReadOptions& options);

  size_t size() const { return names_.size(); }
  const std::string& name(size_t column) const { return names_[column]; }
  size_t target_size() const { return target_size_; }

  // In any letter case; for the target's columns, also with other spaces, hyphens or underscores.
  std::optional<size_t> Find(std::string_view name) const;
  // The same, but until it is closed a new name becomes a new column, if the options allow that.
  std::optional<size_t> Resolve(std::string_view name);
  void Close() { open_ = false; }

  // Whether a name that is not found is a fault, and what to say of it.
  bool refuses_unknown() const { return refuses_unknown_; }
  std::string ExplainUnknown(std::string_view name) const;

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t> by_name_;
  // Empty where two columns have the same letters.
  std::unordered_map<std::string, std::optional<size_t>> by_letters_;
  size_t target_size_;
  bool is_appended_;
  bool infers_;
  bool open_;
  bool refuses_unknown_;
};

}  // namespace quern::internal
