// PostgreSQL's catalog, for connections with the option pg_user: views and macros over Quern's own
// information_schema. They show only what that shows, so a tenant sees only its own tables.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "session/instance.h"

namespace quern::internal {

// The query of a view such as "pg_catalog.pg_class" or "information_schema.columns".
std::optional<std::string> FindPgView(std::string_view qualified_name);

// Those views hide Quern's own information_schema, and read it as quern_schema. This turns such a
// name back, and leaves any other as it is.
std::string NameBehindPgCatalog(std::string_view name);

// As CreateMacro::sql.
std::optional<std::string> FindPgMacro(std::string_view name, const Client& client);

}  // namespace quern::internal
