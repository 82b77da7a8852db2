// What a statement takes and gives, found by binding it without running it.
#pragma once

#include "session/session.h"

namespace quern::internal {

// `declared` has a type for each parameter, which is NULL where it is to be inferred.
Description DescribeStatement(Session& session, const sql::Statement& statement,
                              std::string_view text, std::vector<Type> declared);

}  // namespace quern::internal
