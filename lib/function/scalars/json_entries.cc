// The rows of json_each and json_tree. `$json_each(j)` and `$json_tree(j)` list them as *entries*,
// which the plan unnests, and the other functions here each read one column from an entry.
#include "base/bytes.h"
#include "base/stack.h"
#include "column/list.h"
#include "column/text.h"
#include "function/scalars/families.h"
#include "function/scalars/json.h"
#include "function/scalars/json_path.h"
#include "function/scalars/utf8.h"

namespace quern::internal {
namespace {

// Entries are never stored. Their numbers start at 1, since a zero byte in a list must be escaped.
struct JsonEntry {
  enum class Place : uint8_t { kRoot = 1, kInObject, kInArray };

  static JsonEntry Read(std::string_view bytes) {
    ByteReader in(bytes, "an entry of json_each");
    return {in.Fixed<Place>(),       in.Varint() - 1,         static_cast<int64_t>(in.Varint()) - 2,
            in.Raw(in.Varint() - 1), in.Raw(in.Varint() - 1), in.Raw(in.remaining())};
  }

  void Write(ByteWriter& out) const {
    out.Fixed(place);
    out.Varint(id + 1);
    out.Varint(parent + 2);
    for (const std::string_view text : {path, key}) {
      out.Varint(text.size() + 1);
      out.Raw(text);
    }
    out.Raw(value);
  }

  // The steps from the root to this value.
  std::string FullPath() const {
    std::string full(path);
    if (place == Place::kInObject) AppendJsonKeyStep(key, full);
    if (place == Place::kInArray) full += Concat("[", key, "]");
    return full;
  }

  Place place = Place::kRoot;
  uint64_t id = 0;
  int64_t parent = -1;    // The container's id, if that is an entry too.
  std::string_view path;  // The steps from the root to the container.
  std::string_view key;   // A member's name as text, or an element's index.
  std::string_view value;
};

class JsonEntryLister {
 public:
  JsonEntryLister(Arena& arena, bool descends) : arena_(arena), descends_(descends) {}

  std::string_view List(std::string_view json) && {
    const JsonEntry root = {.value = MinifiedJson(arena_, TrimSpaces(json))};
    if (descends_ || !IsJsonContainer(root.value)) {
      Add(root);
    } else {
      AddItemsOf(root);
    }
    return arena_.Copy(entries_.bytes());
  }

 private:
  void Add(JsonEntry entry) {
    entry.id = count_++;
    entry_.bytes().clear();
    entry.Write(entry_);
    entries_.Add(std::string_view(entry_.bytes()));
    CheckTextSize(entries_.bytes().size(), arena_);
    if (descends_ && IsJsonContainer(entry.value)) AddItemsOf(entry);
  }

  void AddItemsOf(const JsonEntry& container) {
    CheckStack();
    const bool is_object = container.value.starts_with('{');
    const std::string path = container.FullPath();
    std::string key;
    JsonItems items(container.value);
    for (size_t index = 0; items.Next(); ++index) {
      Add({.place = is_object ? JsonEntry::Place::kInObject : JsonEntry::Place::kInArray,
           .parent = descends_ ? static_cast<int64_t>(container.id) : -1,
           .path = path,
           .key = is_object ? JsonAsText(items.key(), key) : std::string_view(key = Concat(index)),
           .value = items.value()});
    }
  }

  Arena& arena_;
  const bool descends_;
  uint64_t count_ = 0;
  ByteWriter entry_;
  ListWriter entries_;
};

}  // namespace

Scalars JsonEntryScalars() {
  using namespace sql_types;
  using Bytes = std::string_view;
  return {
      Partial("$json_each", {kJson}, Type::List(kBlob),
              [](Arena& arena, Bytes json) { return JsonEntryLister(arena, false).List(json); }),
      Partial("$json_tree", {kJson}, Type::List(kBlob),
              [](Arena& arena, Bytes json) { return JsonEntryLister(arena, true).List(json); }),
      Total("$json_key", {kBlob}, kVarchar,
            [](Bytes bytes) {
              const JsonEntry entry = JsonEntry::Read(bytes);
              return entry.place == JsonEntry::Place::kRoot ? std::nullopt
                                                            : std::optional(entry.key);
            }),
      Total("$json_value", {kBlob}, kJson,
            [](Bytes entry) { return JsonEntry::Read(entry).value; }),
      Total("$json_id", {kBlob}, kBigInt,
            [](Bytes entry) { return static_cast<int64_t>(JsonEntry::Read(entry).id); }),
      Total("$json_parent", {kBlob}, kBigInt,
            [](Bytes entry) {
              const int64_t parent = JsonEntry::Read(entry).parent;
              return parent < 0 ? std::nullopt : std::optional(parent);
            }),
      Total("$json_fullkey", {kBlob}, kVarchar,
            [](Bytes entry) { return JsonEntry::Read(entry).FullPath(); }),
      Total("$json_path", {kBlob}, kVarchar,
            [](Bytes entry) { return JsonEntry::Read(entry).path; }),
      // The same text for every way of writing a path.
      Partial("$json_spelling", {kVarchar}, kVarchar,
              [](Bytes path) { return JsonPath(path).Spelling().value_or(std::string(path)); }),
  };
}

}  // namespace quern::internal
