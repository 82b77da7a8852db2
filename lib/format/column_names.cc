#include "format/column_names.h"

#include "base/error.h"

namespace quern::internal {
namespace {

std::string LettersOfName(std::string_view name) {
  std::string letters = AsciiLower(name);
  std::erase_if(letters, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return letters;
}

}  // namespace

ColumnNames::ColumnNames(const std::vector<TargetColumn>& target, const ReadOptions& options)
    : target_size_(target.size()),
      is_appended_(options.is_appended),
      infers_(target.empty() || options.add_columns),
      open_(infers_),
      refuses_unknown_(!options.ignore_unknown) {
  for (const TargetColumn& column : target) {
    by_name_.emplace(AsciiLower(column.name), size());
    const auto [entry, is_new] = by_letters_.emplace(LettersOfName(column.name), size());
    if (!is_new) entry->second.reset();
    names_.push_back(column.name);
  }
}

std::optional<size_t> ColumnNames::Find(std::string_view name) const {
  if (const auto same = by_name_.find(AsciiLower(name)); same != by_name_.end()) {
    return same->second;
  }
  const auto alike = by_letters_.find(LettersOfName(name));
  return alike == by_letters_.end() ? std::nullopt : alike->second;
}

std::optional<size_t> ColumnNames::Resolve(std::string_view name) {
  const std::optional<size_t> found = Find(name);
  if (found || !open_) return found;
  if (size() >= kMaxFileColumns) {
    Fail(ErrorCode::kLimit, "the input has more than ", kMaxFileColumns, " columns, at ",
         Quoted(name));
  }
  by_name_.emplace(AsciiLower(name), size());
  names_.emplace_back(name);
  return size() - 1;
}

std::string ColumnNames::ExplainUnknown(std::string_view name) const {
  if (is_appended_) {
    return Concat("the appender has no column ", Quoted(name),
                  ", as it has only those that it was opened with", Suggestion(name, names_));
  }
  if (infers_) {
    return Concat(Quoted(name), " is not among the columns of the first rows; ",
                  "look at all rows with SAMPLE_SIZE -1, or leave it out with IGNORE_UNKNOWN true");
  }
  return Concat("the table has no column ", Quoted(name),
                "; add it with ADD_COLUMNS true, or leave it out with IGNORE_UNKNOWN true",
                Suggestion(name, names_));
}

}  // namespace quern::internal
