// Quern's C++ API. Start with database.hpp; each header is the manual of its part.
//
//   quern::Database database("metrics");
//   quern::Connection connection = database.Connect();
//   quern::Result result = connection.Query("SELECT count(*) FROM hits WHERE site = ?", {"docs"});
//   int64_t hits = result.Get<int64_t>(0, 0);
//
// Whatever fails throws quern::Error. Handles can be moved but not copied, and destroyed in any
// order. One that was moved from can only be destroyed or assigned to.
#pragma once

#include "quern/appender.hpp"
#include "quern/connection.hpp"
#include "quern/database.hpp"
#include "quern/definition.hpp"
#include "quern/error.hpp"
#include "quern/function.hpp"
#include "quern/result.hpp"
#include "quern/sketch.hpp"
#include "quern/type.hpp"
#include "quern/value.hpp"
