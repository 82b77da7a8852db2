#include "portal.h"

#include "errors.h"

namespace quern::server {

Charge::Charge(size_t& total, size_t bytes) : total_(total), bytes_(bytes + (size_t{16} << 10)) {
  if (total_ + bytes_ > kMaxHeldBytes) {
    Fail(kLimitExceeded,
         "the connection's prepared statements and portals would hold more than 256 MiB; close "
         "some");
  }
  total_ += bytes_;
}

Description Prepared::InferParameters() {
  std::vector<Type> types;
  for (size_t i = 0; i < statement->parameter_count(); ++i) {
    types.push_back(ParameterOf(parameter_oids[i], std::nullopt).type);
  }
  statement->DeclareParameters(types);
  Description description = statement->Describe();
  for (size_t i = 0; i < types.size(); ++i) {
    Oid& oid = parameter_oids[i];
    if (oid == kUnspecifiedOid) oid = WireType(description.parameter_types[i]).oid;
  }
  return description;
}

ResultStream Portal::Stream(Connection& connection, std::string_view sql) const {
  std::optional<Statement>& statement = prepared->statement;
  if (!statement) return connection.Stream(sql);
  std::vector<Type> types;
  std::vector<Value> values;
  // A client may declare more parameters than the text uses.
  for (size_t i = 0; i < statement->parameter_count(); ++i) {
    types.push_back(parameters[i].type);
    values.push_back(parameters[i].value());
  }
  statement->DeclareParameters(types);
  return statement->Stream(values);
}

}  // namespace quern::server
