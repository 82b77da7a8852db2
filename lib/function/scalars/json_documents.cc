// Comparing and patching whole JSON values.
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/stack.h"
#include "column/text.h"
#include "function/call.h"
#include "function/scalars/families.h"
#include "function/scalars/json.h"
#include "function/scalars/utf8.h"

namespace quern::internal {
namespace {

// Of a value that is no container: equal for two spellings of one string, or of one fraction.
std::string CanonicalScalar(std::string_view json) {
  std::string scratch;
  if (json.starts_with('"')) return Concat('"', JsonAsText(json, scratch));
  const bool is_float = json.find_first_of(".eE") != std::string_view::npos;
  const std::optional<double> number = is_float ? ParseDouble(json) : std::nullopt;
  return number ? Concat('.', *number + 0.0) : std::string(json);
}

// By key. Of two members with one key, the first counts, as it does in a path.
absl::flat_hash_map<std::string, std::string_view> MembersOfObject(std::string_view json) {
  absl::flat_hash_map<std::string, std::string_view> members;
  if (!json.starts_with('{')) return members;
  for (JsonItems items(json); items.Next();)
    members.emplace(CanonicalScalar(items.key()), items.value());
  return members;
}

class JsonContainment {
 public:
  explicit JsonContainment(const Context& context) : context_(context) {}

  bool HoldsAtAnyDepth(std::string_view whole, std::string_view part) const {
    if (Holds(whole, part)) return true;
    for (JsonItems items(whole); items.Next();) {
      if (HoldsAtAnyDepth(items.value(), part)) return true;
    }
    return false;
  }

 private:
  // Whether `whole` is `part`, or has more members and elements besides those of `part`.
  bool Holds(std::string_view whole, std::string_view part) const {
    CheckStack();
    if (!IsJsonContainer(part))
      return !IsJsonContainer(whole) && CanonicalScalar(whole) == CanonicalScalar(part);
    if (whole[0] != part[0]) return false;
    return part[0] == '{' ? HoldsMembers(whole, part) : HoldsElements(whole, part);
  }

  bool HoldsMembers(std::string_view whole, std::string_view part) const {
    const auto members = MembersOfObject(whole);
    for (JsonItems wanted(part); wanted.Next();) {
      const auto member = members.find(CanonicalScalar(wanted.key()));
      if (member == members.end() || !Holds(member->second, wanted.value())) return false;
    }
    return true;
  }

  bool HoldsElements(std::string_view whole, std::string_view part) const {
    absl::flat_hash_set<std::string> scalars;
    std::vector<std::string_view> containers;
    for (JsonItems items(whole); items.Next();) {
      if (IsJsonContainer(items.value())) {
        containers.push_back(items.value());
      } else {
        scalars.insert(CanonicalScalar(items.value()));
      }
    }
    for (JsonItems wanted(part); wanted.Next();) {
      if (!IsJsonContainer(wanted.value())) {
        if (!scalars.contains(CanonicalScalar(wanted.value()))) return false;
        continue;
      }
      context_.CheckCancelled();
      const auto holds_it = [&](std::string_view each) { return Holds(each, wanted.value()); };
      if (std::ranges::none_of(containers, holds_it)) return false;
    }
    return true;
  }

  const Context& context_;
};

ExprPtr FitJsonContains(ScalarCall& call) {
  return call.Total(
      TypeId::kBoolean, [](std::span<const Vector> args, size_t rows, const Context& context) {
        return MapRows(
            TypeId::kBoolean, args, rows, [&](std::string_view whole, std::string_view part) {
              return JsonContainment(context).HoldsAtAnyDepth(TrimSpaces(whole), TrimSpaces(part));
            });
      });
}

// RFC 7396. The members that the patch does not name come first.
void AppendPatched(std::string_view target, std::string_view patch, std::string& out) {
  CheckStack();
  if (!patch.starts_with('{')) {
    out += patch;
    return;
  }
  out += '{';
  const auto append_key = [&out](std::string_view key) {
    out.append(out.back() == '{' ? "" : ",").append(key).append(":");
  };
  auto changes = MembersOfObject(patch);
  for (JsonItems items(target); target.starts_with('{') && items.Next();) {
    if (changes.contains(CanonicalScalar(items.key()))) continue;
    append_key(items.key());
    out += items.value();
  }
  auto members = MembersOfObject(target);
  for (JsonItems items(patch); items.Next();) {
    const std::string key = CanonicalScalar(items.key());
    if (changes.erase(key) == 0 || items.value() == "null") continue;
    append_key(items.key());
    AppendPatched(members[key], items.value(), out);
  }
  out += '}';
}

Vector PatchRows(Type type, std::span<const Vector> args, size_t rows) {
  Vector out = Vector::Flat(type, rows);
  for (size_t row = 0; row < rows; ++row) {
    std::optional<std::string> json;
    for (const Vector& patch : args) {
      if (patch.IsNull(row)) {
        json.reset();
        continue;
      }
      const std::string_view changes = TrimSpaces(patch.At<std::string_view>(row));
      std::string patched(json ? "" : changes);
      if (json) AppendPatched(*json, changes, patched);
      json = std::move(patched);
    }
    if (json) {
      out.mutable_values<std::string_view>()[row] = out.arena().Copy(*json);
    } else {
      out.SetNull(row);
    }
  }
  return out;
}

ExprPtr FitMergePatch(ScalarCall& call) {
  return MakeCall("json", {MakeCall("$merge_patch", std::move(call.args))});
}

void AppendIndented(std::string_view json, size_t depth, const Arena& made, std::string& out) {
  constexpr size_t kIndent = 4;
  CheckStack();
  if (!IsJsonContainer(json)) {
    out += json;
    return;
  }
  out += json.front();
  bool is_empty = true;
  for (JsonItems items(json); items.Next(); is_empty = false) {
    CheckTextSize(out.size(), made);
    out.append(is_empty ? "\n" : ",\n").append(kIndent * (depth + 1), ' ');
    if (json.starts_with('{')) out.append(items.key()).append(": ");
    AppendIndented(items.value(), depth + 1, made, out);
  }
  if (!is_empty) out.append("\n").append(kIndent * depth, ' ');
  out += json.back();
}

}  // namespace

Scalars JsonDocumentScalars() {
  using namespace sql_types;
  return {
      Scalar("json_contains", {kJson, kJson}, FitJsonContains),
      Total("json_pretty", {kJson}, kVarchar,
            [](Arena& arena, std::string_view json) {
              std::string text;
              AppendIndented(TrimSpaces(json), 0, arena, text);
              return text;
            }),
      Scalar("json_merge_patch", {kJson, kJson, kJson}, FitMergePatch).Variadic(),
      Scalar("$merge_patch", {kJson}, kJson, PatchRows, /*can_fail=*/false).Variadic(),
  };
}

}  // namespace quern::internal
