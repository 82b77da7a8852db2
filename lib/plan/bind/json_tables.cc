#include "plan/bind/json_tables.h"

#include <algorithm>

#include "plan/bind/relation.h"

namespace quern::internal::bind {
namespace {

// `root` is the path of the value whose entries are listed.
JsonTable EntriesOfJson(std::string_view lister, ExprPtr json, ExprPtr root) {
  auto columns = [root = std::move(root)](const ExprPtr& entry) {
    const ExprPtr value = MakeCall("$json_value", {entry});
    const ExprPtr type = MakeCall("json_type", {value});
    const ExprPtr is_no_atom =
        MakeCall("in", {type, TextConstant("OBJECT"), TextConstant("ARRAY"), TextConstant("NULL")});
    return std::vector<JsonTable::Column>{
        {"key", MakeCall("$json_key", {entry})},
        {"value", value},
        {"type", type},
        {"atom", MakeCall("case", {is_no_atom, MakeConstant(Datum::Null(TypeId::kJson)), value})},
        {"id", MakeCall("$json_id", {entry})},
        {"parent", MakeCall("$json_parent", {entry})},
        {"fullkey", MakeCall("||", {root, MakeCall("$json_fullkey", {entry})})},
        {"path", MakeCall("||", {root, MakeCall("$json_path", {entry})})},
    };
  };
  return {MakeCall(lister, {std::move(json)}), std::move(columns)};
}

JsonTable EntriesAsText(ExprPtr json) {
  return {MakeCall("$json_each", {std::move(json)}), [](const ExprPtr& entry) {
            const ExprPtr value = MakeCall("$json_value", {entry});
            return std::vector<JsonTable::Column>{
                {"key", MakeCall("$json_key", {entry})},
                {"value", MakeCall("json_extract_string", {value, TextConstant("$")})}};
          }};
}

JsonTable OneJsonColumn(std::string name, ExprPtr list) {
  return {std::move(list), [name = std::move(name)](const ExprPtr& element) {
            return std::vector<JsonTable::Column>{{name, element}};
          }};
}

// PostgreSQL has each function for two types, which are one here.
std::string WithoutJsonb(std::string_view function) {
  return function.starts_with("jsonb_") ? Concat("json", function.substr(5))
                                        : std::string(function);
}

}  // namespace

bool IsJsonTable(std::string_view function) {
  constexpr std::string_view kNames[] = {"json_each",           "json_tree",
                                         "json_each_text",      "json_object_keys",
                                         "json_array_elements", "json_array_elements_text"};
  return std::ranges::count(kNames, WithoutJsonb(function)) > 0;
}

JsonTable BindJsonTable(std::string_view function, std::vector<ExprPtr> args) {
  const bool has_path = args.size() == 2;
  const auto is_text = [](const ExprPtr& arg) {
    return arg->type == TypeId::kVarchar || arg->type == TypeId::kNull;
  };
  if (args.empty() || args.size() > 2 || (args[0]->type != TypeId::kJson && !is_text(args[0])) ||
      (has_path && !is_text(args[1]))) {
    Invalid(function, " takes JSON, and perhaps a path as text");
  }
  ExprPtr json = MakeCast(args[0], TypeId::kJson);
  if (has_path) json = MakeCall("json_extract", {json, MakeCast(args[1], TypeId::kVarchar)});
  if (json->type != TypeId::kJson) Invalid("the path of ", function, " cannot have *");

  const std::string name = WithoutJsonb(function);
  if (name == "json_each_text") return EntriesAsText(std::move(json));
  if (name == "json_object_keys") return OneJsonColumn(name, MakeCall("json_keys", {json}));
  if (name.starts_with("json_array_elements")) {
    const std::string_view extract =
        name.ends_with("text") ? "json_extract_string" : "json_extract";
    return OneJsonColumn("value", MakeCall(extract, {json, TextConstant("$[*]")}));
  }
  return EntriesOfJson(Concat("$", name), std::move(json),
                       has_path ? MakeCall("$json_spelling", {args[1]}) : TextConstant("$"));
}

}  // namespace quern::internal::bind
