#include "function/scalars/json_path.h"

#include <algorithm>

#include "base/error.h"
#include "base/stack.h"
#include "column/text.h"
#include "function/scalars/json.h"

namespace quern::internal {
namespace {

bool LooksLikeMethodOrFilter(std::string_view key) {
  return key.ends_with("()") || key.find("?(") != std::string_view::npos ||
         key.find("? (") != std::string_view::npos;
}

}  // namespace

void AppendJsonKeyStep(std::string_view key, std::string& path) {
  path += '.';
  if (key.empty() || key.find_first_of(".[\"*") != std::string_view::npos ||
      LooksLikeMethodOrFilter(key)) {
    AppendJsonString(key, path);
  } else {
    path += key;
  }
}

JsonPath::JsonPath(std::string_view text) {
  if (text.starts_with('/')) {
    ReadPointer(text);
  } else if (text == "$" || text.starts_with("$.") || text.starts_with("$[") ||
             text.starts_with("$*")) {
    for (std::string_view rest = text.substr(1); !rest.empty();) {
      const bool is_quoted = rest.starts_with(".\"");
      std::optional<Step> step = ReadStep(rest);
      if (!step) {
        Fail(ErrorCode::kData, Quoted(text),
             R"( is not a JSON path; write it like '$.items[0]."unit price"')");
      }
      has_method_ |= !is_quoted && step->key && LooksLikeMethodOrFilter(*step->key);
      steps_.push_back(std::move(*step));
    }
  } else {
    steps_.push_back({.key = std::string(text)});
  }
}

std::optional<JsonPath::Step> JsonPath::ReadStep(std::string_view& text) {
  const char opener = text[0];
  text.remove_prefix(1);
  size_t end = std::min(text.find_first_of(opener == '[' ? "]" : ".["), text.size());
  if (opener == '.' && text.starts_with('"')) {
    for (end = 1; end < text.size() && text[end] != '"';) end += text[end] == '\\' ? 2 : 1;
    ++end;
  }
  std::string_view word = text.substr(0, end);
  end += opener == '[';
  if (word.empty() || end > text.size() || (opener != '.' && opener != '[')) return std::nullopt;
  text.remove_prefix(end);

  if (word == "*") return Step{.container = opener == '[' ? '[' : '{'};
  // Elsewhere ** searches at every depth, and a* is a pattern. A key with * goes in quotes.
  if (!word.starts_with('"') && word.find('*') != std::string_view::npos) return std::nullopt;
  std::string scratch;
  if (opener == '.') return Step{.key = std::string(JsonAsText(word, scratch))};
  if (word.starts_with("#-")) word.remove_prefix(1);
  const std::optional<int64_t> index = ParseBigInt(word);
  // Counted from the end, 0 is past the last element, and not the first.
  if (!index || (*index == 0 && word.starts_with('-'))) return std::nullopt;
  return Step{.index = index};
}

void JsonPath::ReadPointer(std::string_view text) {
  while (!text.empty()) {
    const std::string_view word = text.substr(1, text.find('/', 1) - 1);
    text.remove_prefix(1 + word.size());
    std::string key;
    for (size_t i = 0; i < word.size(); ++i) {
      key += word[i] != '~' || i + 1 == word.size() ? word[i] : word[++i] == '1' ? '/' : '~';
    }
    const bool is_number = std::ranges::all_of(word, IsDecimalDigit);
    steps_.push_back({std::move(key), is_number ? ParseBigInt(word) : std::nullopt});
  }
}

bool JsonPath::has_wildcard() const {
  return std::ranges::any_of(steps_, [](const Step& step) { return !step.key && !step.index; });
}

std::optional<std::string> JsonPath::Spelling() const {
  std::string text = "$";
  for (const auto& [key, index, container] : steps_) {
    if (key && index) return std::nullopt;
    if (index) {
      text += Concat("[", *index, "]");
    } else if (!key) {
      text += container == '[' ? "[*]" : ".*";
    } else {
      AppendJsonKeyStep(*key, text);
    }
  }
  return text;
}

void JsonPath::Follow(std::string_view json,
                      absl::FunctionRef<void(std::string_view)> found) const {
  FollowFrom(0, TrimSpaces(json), found);
}

void JsonPath::FollowFrom(size_t step, std::string_view json,
                          absl::FunctionRef<void(std::string_view)> found) const {
  CheckStack();
  if (step == steps_.size()) return found(json);
  const auto& [key, index, container] = steps_[step];
  JsonItems items(json);
  if (key && json.starts_with('{')) {
    for (std::string scratch; items.Next();) {
      if (JsonAsText(items.key(), scratch) == *key)
        return FollowFrom(step + 1, items.value(), found);
    }
  } else if (index && json.starts_with('[')) {
    int64_t left = *index;
    for (JsonItems counted = items; *index < 0 && counted.Next();) ++left;
    while (left >= 0 && items.Next()) {
      if (left-- == 0) return FollowFrom(step + 1, items.value(), found);
    }
  } else if (!key && !index && json.starts_with(container)) {
    while (items.Next()) FollowFrom(step + 1, items.value(), found);
  }
}

}  // namespace quern::internal
