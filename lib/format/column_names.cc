#include "format/column_names.h"

#include <algorithm>

#include "base/error.h"

namespace quern::internal {
namespace {

// Leading underscores stay, since _id and id are commonly two fields. A header may start with #.
std::string LettersOfName(std::string_view name) {
  if (name.starts_with('#')) name.remove_prefix(1);
  const size_t underscores = std::min(name.find_first_not_of('_'), name.size());
  std::string letters = AsciiLower(name.substr(underscores));
  std::erase_if(letters, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return letters.insert(0, underscores, '_');
}

}  // namespace

ColumnNames::ColumnNames(const std::vector<TargetColumn>& target, const ReadOptions& options)
    : target_size_(target.size()),
      is_json_(options.format == FileFormat::kJson),
      is_appended_(options.is_appended),
      infers_(target.empty() || options.add_columns),
      refuses_unknown_(!options.ignore_unknown) {
  for (const TargetColumn& column : target) {
    const auto [entry, is_new] = by_letters_.emplace(LettersOfName(column.name), size());
    if (!is_new) entry->second.reset();
    Add(column.name, {column.name, column.type});
  }
}

void ColumnNames::Add(std::string name, Column column) {
  by_name_in_file_.emplace(column.name_in_file, size());
  by_lower_case_.emplace(AsciiLower(name), size());
  names_.push_back(std::move(name));
  columns_.push_back(std::move(column));
}

void ColumnNames::DeclareType(size_t column, Type type) {
  if (!is_closed_ && !columns_[column].type) columns_[column].type = type;
}

std::optional<ColumnNames::Match> ColumnNames::BestMatch(const std::string& name) const {
  if (const auto exact = by_name_in_file_.find(name); exact != by_name_in_file_.end()) {
    return Match{exact->second, Closeness::kExact};
  }
  if (outmatched_.contains(name)) return std::nullopt;
  if (const auto other = by_lower_case_.find(AsciiLower(name)); other != by_lower_case_.end()) {
    // JSON keys are case-sensitive, so only a declared column takes them in any case.
    if (is_json_ && other->second >= target_size_) return std::nullopt;
    return Match{other->second, Closeness::kOtherCase};
  }
  const auto alike = by_letters_.find(LettersOfName(name));
  if (alike == by_letters_.end() || !alike->second) return std::nullopt;
  return Match{*alike->second, Closeness::kOtherPunctuation};
}

std::optional<size_t> ColumnNames::SeparateColumn(const std::string& name, size_t& suffix) {
  for (;;) {
    const bool has_suffix = suffix > 0;
    std::string unique = has_suffix ? Concat(name, "_", suffix) : name;
    ++suffix;
    const auto used = by_lower_case_.find(AsciiLower(unique));
    if (used == by_lower_case_.end()) {
      if (!infers_ || is_closed_) return std::nullopt;
      if (size() >= kMaxFileColumns) {
        Fail(ErrorCode::kLimit, "the input has more than ", kMaxFileColumns, " columns, at ",
             Quoted(name));
      }
      Add(std::move(unique), {name});
      return size() - 1;
    }
    // An earlier file, or an earlier ADD_COLUMNS, may have made this column for the same name.
    const size_t column = used->second;
    const bool is_own = column < target_size_ || columns_[column].name_in_file == name;
    if (has_suffix && is_own && names_[column] == unique) return column;
  }
}

std::optional<size_t> ColumnNames::Find(std::string_view name) const {
  const std::optional<Match> match = BestMatch(std::string(name));
  return match ? std::optional(match->column) : std::nullopt;
}

std::optional<size_t> ColumnNames::Resolve(std::string_view name) {
  if (const std::optional<size_t> found = Find(name)) return found;
  size_t suffix = 0;
  return SeparateColumn(std::string(name), suffix);
}

std::vector<std::optional<size_t>> ColumnNames::ResolveAll(std::span<const std::string> names) {
  std::vector<std::optional<Match>> matches;
  std::unordered_map<size_t, Closeness> closest;  // By column.
  for (const std::string& name : names) {
    const std::optional<Match>& match = matches.emplace_back(BestMatch(name));
    if (!match) continue;
    Closeness& best = closest.emplace(match->column, match->closeness).first->second;
    best = std::min(best, match->closeness);
  }
  std::vector<std::optional<size_t>> columns;
  std::unordered_set<size_t> taken;
  std::unordered_map<std::string_view, size_t> suffixes;
  for (size_t i = 0; i < names.size(); ++i) {
    std::optional<size_t> column;
    if (const std::optional<Match>& match = matches[i]) {
      if (match->closeness == closest[match->column]) {
        // A header may repeat a name, unless the table declares it.
        const bool is_first = taken.insert(match->column).second;
        if (is_first || is_json_ || match->column < target_size_) column = match->column;
      } else if (!is_closed_) {
        outmatched_.insert(names[i]);
      }
    }
    columns.push_back(column ? column : SeparateColumn(names[i], suffixes[names[i]]));
  }
  return columns;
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
