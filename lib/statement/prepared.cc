#include "statement/prepared.h"

#include "base/error.h"
#include "column/list.h"
#include "session/host/host_values.h"
#include "sql/parser.h"
#include "statement/description.h"
#include "statement/session_call.h"

namespace quern::internal {
namespace {

bool HoldsOnlyNulls(const Datum& value) {
  if (value.is_null() || value.type().id() != TypeId::kList) return value.is_null();
  VectorBuilder builder(value.type().element());
  const size_t count = AppendElements(value.as<std::string_view>(), builder);
  const Vector elements = builder.Finish();
  for (size_t i = 0; i < count; ++i) {
    if (!HoldsOnlyNulls(elements.Get(i))) return false;
  }
  return true;
}

// No cast makes a list of the type NULL, such as [], which converts to a list of any other type.
Datum ToDeclaredType(const Value& value, Type type) {
  Type element = type;
  Type texts = TypeId::kVarchar;
  for (; element.id() == TypeId::kList; element = element.element()) texts = Type::List(texts);
  if (element != TypeId::kNull) return ToDatum(value, type);
  const Datum list = ToDatum(value, texts);
  if (!HoldsOnlyNulls(list)) Fail(ErrorCode::kData, Quoted(list.ToString()), " is not a ", type);
  return list.is_null() ? Datum::Null(type) : Datum::Of(type, list.as<std::string_view>());
}

}  // namespace

std::unique_ptr<Prepared> Prepared::Make(Connection& connection, std::string_view sql) {
  const std::shared_ptr<Session>& session = SessionUse::SessionOf(connection);
  const SessionCall call(*session);
  return VoidingOnFailure(*session, sql, [&] {
    return std::make_unique<Prepared>(session, sql, SoleStatement(sql::Parse(sql), "preparing"));
  });
}

void Prepared::DeclareParameters(ListOf<Type> types) {
  if (types.size() > parameter_count()) {
    Fail(ErrorCode::kInvalid, "the statement has ", parameter_count(),
         " parameters, and was given ", types.size(), " types");
  }
  declared_.assign(types.begin(), types.end());
}

Description Prepared::Describe(std::vector<Type> types) {
  const SessionCall call(*session);
  types.resize(parameter_count());
  const auto request = SessionCall::RequestOf(parsed, text, std::vector<Datum>(types.size()));
  try {
    return DescribeStatement(*session, parsed.statement, request.text, std::move(types));
  } catch (Error& error) {
    SetOffset(error, request);
    throw;
  }
}

std::vector<Datum> Prepared::Converted(ListOf<Value> values) const {
  std::vector<Datum> parameters = ToParameters(parameter_count(), values);
  for (size_t i = 0; i < declared_.size(); ++i) {
    if (declared_[i] == TypeId::kNull) continue;
    try {
      parameters[i] = ToDeclaredType(values[i], declared_[i]);
    } catch (const Error& error) {
      const std::vector<std::string>& names = parsed.statement.parameter_names;
      Fail(CauseOf(error), "the parameter $", names.empty() ? Concat(i + 1) : names[i], ": ",
           error.what());
    }
  }
  return parameters;
}

Result Prepared::Query(Inputs inputs) {
  SessionCall call(*session);
  return VoidingOnFailure(*session, text, [&] {
    return call.Query(SessionCall::RequestOf(parsed, text, std::move(inputs.parameters),
                                             std::move(inputs.cancelled)));
  });
}

Result Prepared::Query(ListOf<Value> values) {
  SessionCall call(*session);
  return VoidingOnFailure(*session, text, [&] {
    return call.Query(SessionCall::RequestOf(parsed, text, Converted(values)));
  });
}

ResultStream Prepared::Stream(Inputs inputs) {
  SessionCall call(*session);
  return VoidingOnFailure(*session, text, [&] {
    return call.Stream(SessionCall::RequestOf(parsed, text, std::move(inputs.parameters),
                                              std::move(inputs.cancelled)));
  });
}

ResultStream Prepared::Stream(ListOf<Value> values) {
  SessionCall call(*session);
  return VoidingOnFailure(*session, text, [&] {
    return call.Stream(SessionCall::RequestOf(parsed, text, Converted(values)));
  });
}

}  // namespace quern::internal
