// Paths into JSON values.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace quern::internal {

// Appends `.key`, with the key in quotes if a path needs them.
void AppendJsonKeyStep(std::string_view key, std::string& path);

class JsonPath {
 public:
  // `$.a."b c"[0][#-1][*]`, a JSON Pointer such as `/a/0`, or one key. Throws kData.
  explicit JsonPath(std::string_view text);
  // From 0, or back from -1.
  explicit JsonPath(int64_t index) : steps_{{.index = index}} {}

  // Whether it may lead to several values.
  bool has_wildcard() const;
  // Whether it has what is a method or a filter in SQL/JSON, as in `$.a.size()`, and here a key.
  bool has_method() const { return has_method_; }
  // The same for every way of writing the path. Nothing for a pointer that only `/` can spell.
  std::optional<std::string> Spelling() const;

  // Calls `found` for each value that it leads to in a valid value.
  void Follow(std::string_view json, absl::FunctionRef<void(std::string_view)> found) const;

 private:
  // With neither a key nor an index it is a wildcard. A number in a pointer is both.
  struct Step {
    std::optional<std::string> key;
    std::optional<int64_t> index;
    char container = '[';  // What a wildcard looks into.
  };

  static std::optional<Step> ReadStep(std::string_view& text);
  void ReadPointer(std::string_view text);
  void FollowFrom(size_t step, std::string_view json,
                  absl::FunctionRef<void(std::string_view)> found) const;

  std::vector<Step> steps_;
  bool has_method_ = false;
};

}  // namespace quern::internal
