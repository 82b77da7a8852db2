// Reading and making JSON values.
#include "column/list.h"
#include "column/text.h"
#include "function/call.h"
#include "function/scalars/families.h"
#include "function/scalars/json.h"
#include "function/scalars/json_path.h"
#include "function/scalars/utf8.h"

namespace quern::internal {
namespace {

using Json = std::string_view;

// What json_extract gives for a value that it has found or, `as_text`, json_extract_string does.
std::optional<Json> Extracted(Arena& arena, Json found, bool as_text) {
  if (!as_text) return MinifiedJson(arena, found);
  if (found == "null") return std::nullopt;
  if (!found.starts_with('"')) return MinifiedJson(arena, found);
  std::string scratch;
  const std::string_view text = JsonAsText(found, scratch);
  return scratch.empty() ? text : arena.Copy(text);
}

std::optional<Json> ExtractOne(Arena& arena, Json json, const JsonPath& path, bool as_text) {
  std::optional<Json> result;
  path.Follow(json, [&](Json found) { result = Extracted(arena, found, as_text); });
  return result;
}

Json ExtractEach(Arena& arena, Json json, const JsonPath& path, bool as_text) {
  ListWriter list;
  path.Follow(json, [&](Json found) {
    const std::optional<Json> value = Extracted(arena, found, as_text);
    value ? list.Add(*value) : list.AddNull();
  });
  return arena.Copy(list.bytes());
}

JsonPath PathOfText(std::string_view text) {
  JsonPath path(text);
  if (path.has_method()) {
    Fail(ErrorCode::kData, "the JSON path ", Quoted(text),
         " has a method or a filter; use json_array_length, json_type or list_filter, or put such "
         "a key in double quotes");
  }
  return path;
}

JsonPath PathOfConstant(const Datum& path) {
  return IsInteger(path.type()) ? JsonPath(path.as<int64_t>()) : PathOfText(path.as<Json>());
}

ExprPtr FitVaryingPath(ScalarCall& call, Type type, bool as_text) {
  if (IsInteger(call.type(1))) {
    return call.Total(type, RowKernel(type, [as_text](Arena& arena, Json json, int64_t index) {
                        return ExtractOne(arena, json, JsonPath(index), as_text);
                      }));
  }
  return call.Partial(type,
                      RowKernel(type, [as_text](Arena& arena, Json json, std::string_view text) {
                        const JsonPath path = PathOfText(text);
                        if (path.has_wildcard()) {
                          Fail(ErrorCode::kData, "a JSON path with * must be a constant");
                        }
                        return ExtractOne(arena, json, path, as_text);
                      }));
}

// However a path is written, j->'a'->>'b' too, the call ends up the same, so that a rollup with it
// as a key is found.
void RespellPath(ScalarCall& call) {
  std::optional<std::string> spelling = PathOfConstant(call.args[1]->constant).Spelling();
  if (!spelling) return;
  const ExprPtr inner = call.args[0];
  if (inner->Calls("json_extract") && IsTextConstant(*inner->args[1]) &&
      !JsonPath(*spelling).has_wildcard()) {
    if (const auto start = PathOfConstant(inner->args[1]->constant).Spelling()) {
      spelling->replace(0, 1, *start);
      call.args[0] = inner->args[0];
    }
  }
  call.args[1] = MakeConstant(Datum::Varchar(*spelling));
}

ExprPtr FitJsonExtract(ScalarCall& call) {
  const bool as_text = call.name == "json_extract_string";
  Type type = as_text ? TypeId::kVarchar : TypeId::kJson;
  if (IsNullConstant(*call.args[1])) return MakeNull(type);
  if (!call.args[1]->is_constant()) return FitVaryingPath(call, type, as_text);
  RespellPath(call);
  const JsonPath path = PathOfConstant(call.args[1]->constant);
  const bool each = path.has_wildcard();
  if (each) type = Type::List(type);
  const auto extract = [=](Arena& arena, Json json) {
    return each ? ExtractEach(arena, json, path, as_text) : ExtractOne(arena, json, path, as_text);
  };
  return call.Finish(type, {.kernel = RowKernel(type, extract), .can_fail = false, .sole_arg = 0});
}

// json.key, where the key is never read as a path.
ExprPtr FitJsonMember(ScalarCall& call) {
  const auto key = call.Constant(1, "the key").as<std::string_view>();
  if (call.type(0) != TypeId::kJson) {
    Fail(ErrorCode::kInvalid, "a value of type ", call.type(0), " has no member ", Quoted(key),
         "; only JSON has members");
  }
  std::string path = "$";
  AppendJsonKeyStep(key, path);
  return MakeCall("json_extract", {call.args[0], MakeConstant(Datum::Varchar(path))});
}

// f(json, path) is f(json->path).
ExprPtr FitAtPath(ScalarCall& call) {
  return MakeCall(call.name, {MakeCall("json_extract", std::move(call.args))});
}

ExprPtr FitJsonExists(ScalarCall& call) {
  const ExprPtr json = call.args[0];
  const ExprPtr found = MakeCall("json_extract", std::move(call.args));
  if (found->type != TypeId::kJson) {
    return MakeCall(">", {MakeCall("length", {found}), MakeConstant(Datum::BigInt(0))});
  }
  return MakeCall("case", {MakeCall("is_null", {json}), MakeNull(TypeId::kBoolean),
                           MakeCall("not", {MakeCall("is_null", {found})})});
}

std::string_view JsonTypeName(Json json) {
  switch (json.empty() ? 'n' : json[0]) {
    case '{':
      return "OBJECT";
    case '[':
      return "ARRAY";
    case '"':
      return "VARCHAR";
    case 't':
    case 'f':
      return "BOOLEAN";
    case 'n':
      return "NULL";
    default:
      return ParseUBigInt(json) ? "UBIGINT" : ParseBigInt(json) ? "BIGINT" : "DOUBLE";
  }
}

Json JsonKeys(Arena& arena, Json json) {
  ListWriter keys;
  std::string scratch;
  for (JsonItems items(json); json.starts_with('{') && items.Next();) {
    keys.Add(JsonAsText(items.key(), scratch));
  }
  return arena.Copy(keys.bytes());
}

// The arguments as JSON, between two brackets. In an object every other one is a key.
Vector JoinAsJson(std::string_view brackets, std::span<const Vector> args, size_t rows) {
  Vector out = Vector::Flat(TypeId::kJson, rows);
  std::string json;
  for (size_t r = 0; r < rows; ++r) {
    json = brackets[0];
    for (size_t i = 0; i < args.size(); ++i) {
      const bool is_key = brackets == "{}" && i % 2 == 0;
      if (is_key && args[i].IsNull(r)) Fail(ErrorCode::kData, "a key of json_object is NULL");
      if (i > 0) json += is_key || brackets == "[]" ? ',' : ':';
      AppendAsJson(args[i], r, json);
      CheckTextSize(json.size(), out.arena());
    }
    json += brackets[1];
    if (!IsValidJson(json)) Fail(ErrorCode::kLimit, "JSON nests at most 1024 deep");
    out.mutable_values<Json>()[r] = out.arena().Copy(json);
  }
  return out;
}

ExprPtr FitJsonContainer(ScalarCall& call) {
  const bool is_object = call.name == "json_object";
  if (is_object && call.args.size() % 2 != 0) {
    Fail(ErrorCode::kInvalid, "json_object takes keys and values in pairs");
  }
  for (size_t i = 0; is_object && i < call.args.size(); i += 2) {
    call.args[i] = MakeCast(call.args[i], TypeId::kVarchar);
  }
  return call.Partial(TypeId::kJson,
                      [=](std::span<const Vector> args, size_t rows, const Context&) {
                        return JoinAsJson(is_object ? "{}" : "[]", args, rows);
                      });
}

// Unlike a cast, it takes text as a string rather than as JSON.
ExprPtr FitToJson(ScalarCall& call) {
  if (call.type(0) != TypeId::kVarchar) return MakeCast(call.args[0], TypeId::kJson);
  return call.Total(TypeId::kJson, RowKernel(TypeId::kJson, [](std::string_view text) {
                      std::string json;
                      AppendJsonString(text, json);
                      return json;
                    }));
}

}  // namespace

Scalars JsonScalars() {
  using namespace sql_types;
  return {
      Scalar("json_extract", {kJson, kVarchar}, FitJsonExtract),
      Scalar("json_extract", {kJson, kBigInt}, FitJsonExtract),
      Scalar("json_extract_string", {kJson, kVarchar}, FitJsonExtract),
      Scalar("json_extract_string", {kJson, kBigInt}, FitJsonExtract),
      Scalar("$member", {kAny, kVarchar}, FitJsonMember),
      Scalar("json_exists", {kJson, kVarchar}, FitJsonExists),

      Total("json_type", {kJson}, kVarchar,
            [](Json json) { return JsonTypeName(TrimSpaces(json)); }),
      Scalar("json_type", {kJson, kVarchar}, FitAtPath),
      Total("json_keys", {kJson}, Type::List(kVarchar),
            [](Arena& arena, Json json) { return JsonKeys(arena, TrimSpaces(json)); }),
      Scalar("json_keys", {kJson, kVarchar}, FitAtPath),
      Total("json_array_length", {kJson}, kBigInt,
            [](Json json) {
              json = TrimSpaces(json);
              int64_t length = 0;
              for (JsonItems items(json); json.starts_with('[') && items.Next();) ++length;
              return length;
            }),
      Scalar("json_array_length", {kJson, kVarchar}, FitAtPath),
      Total("json_valid", {kVarchar}, kBoolean,
            [](std::string_view text) { return IsValidJson(text); }),

      Total("json", {kJson}, kJson,
            [](Arena& arena, Json json) { return MinifiedJson(arena, TrimSpaces(json)); }),
      Scalar("to_json", {kAny}, FitToJson),
      Scalar("json_array", {kAny}, FitJsonContainer).Variadic(),
      Scalar("json_object", {kAny}, FitJsonContainer).Variadic(),
      Alias("json_build_object", "json_object"),
  };
}

}  // namespace quern::internal
