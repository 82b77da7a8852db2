// The syntax tree of expressions and queries. It owns all of its text. Names are as they were
// written, without their quotes, except that those of functions and options are in lower case.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/stack.h"
#include "column/datum.h"

namespace quern::internal::sql {

struct Expr;
struct Query;
struct CallClauses;
struct NamedExpr;
using QueryPtr = std::unique_ptr<Query>;

// Where a node is in the text that the host gave, in bytes. Nodes of stored text, such as a view's,
// have none, so their errors are placed where the statement names the view.
using Offset = uint32_t;
inline constexpr Offset kNoOffset = UINT32_MAX;

struct Literal {
  Datum value;
};

struct Parameter {
  size_t index = 0;  // `$1` and the first `?` are 0.
};

struct ColumnName {
  std::string table;  // Empty if the name stands alone.
  std::string column;
};

// A function, or an operator under the name that function/expr.h gives it.
struct Call {
  std::string name;
  std::vector<Expr> args;                // count(*) has none.
  std::unique_ptr<CallClauses> clauses;  // Null if it has none.
  std::vector<NamedExpr> named_args;     // name := value, which only macros take.
};

// Operators that use their first argument more than once, and are spelled out in binding.
struct Shorthand {
  enum class Kind {
    kBetween,  // The value, low, high.
    kCaseOf,   // The value, then candidate, result, ..., otherwise.
    kAnyOf,    // The value, then the patterns of LIKE ANY.
    kRow,      // (a, b), on either side of a comparison or IN.
  };
  Kind kind;
  std::vector<Expr> args;
  std::string comparison;  // For kAnyOf, as in Subquery.
};

struct Cast {
  std::unique_ptr<Expr> value;
  Type type;
  bool is_try = false;
  bool with_time_zone = false;  // Spelled TIMESTAMPTZ, which only AT TIME ZONE tells apart.
};

// The second argument of list_transform, list_filter or list_reduce.
struct Lambda {
  std::vector<std::string> parameters;
  std::unique_ptr<Expr> body;
};

struct Subquery {
  enum class Kind { kScalar, kExists, kAny };
  Kind kind;
  QueryPtr query;
  // `value comparison ANY (query)`. IN is `= ANY`, and ALL is the negation of an ANY.
  std::unique_ptr<Expr> value;
  std::string comparison;  // An operator, "like" or "ilike". The last two may follow "not ".
};

// `*` or `table.*`.
struct Star {
  std::string table;
  std::vector<ColumnName> exclude;
  std::vector<NamedExpr> replace;
  std::vector<std::pair<ColumnName, std::string>> rename;
};

// COLUMNS(...). The expression around it is repeated for each of those columns.
struct Columns {
  Star star;
  // If set, it narrows the star: a regular expression, a list of names or, with `parameter`, a
  // condition on each name.
  std::unique_ptr<Expr> selector;
  std::string parameter;
  bool unpacked = false;  // *COLUMNS(...) is all of them at once, as arguments of one call.
};

// The word DEFAULT, in place of a value for a column.
struct Default {};

struct Expr {
  Nested<std::variant<Literal, Parameter, ColumnName, Call, Shorthand, Cast, Lambda, Subquery, Star,
                      Columns, Default>>
      node;
  Offset offset = kNoOffset;  // Of its operator, or else of its start.

  template <typename Node>
  const Node* As() const {
    return std::get_if<Node>(&node);
  }
  // The fields of (a, b), or null.
  const std::vector<Expr>* AsRow() const {
    const auto* row = As<Shorthand>();
    return row != nullptr && row->kind == Shorthand::Kind::kRow ? &row->args : nullptr;
  }
  // Those fields, or else just the expression.
  std::span<const Expr> Fields() const {
    return AsRow() != nullptr ? std::span(*AsRow()) : std::span(this, 1);
  }
};

// An option, a named argument or an assignment.
struct NamedExpr {
  std::string name;
  Expr value;
};

struct OrderItem {
  Expr expr;  // A bare Star for ORDER BY ALL.
  bool descending = false;
  bool nulls_first = false;
};

struct Frame {
  enum class Unit { kRows, kRange, kGroups };
  enum class Edge { kUnboundedPreceding, kPreceding, kCurrentRow, kFollowing, kUnboundedFollowing };
  enum class Exclusion { kNoOthers, kCurrentRow, kGroup, kTies };
  struct Bound {
    Edge edge = Edge::kCurrentRow;
    std::optional<Expr> offset;
  };
  Unit unit = Unit::kRange;
  Bound start;
  Bound end;
  Exclusion exclusion = Exclusion::kNoOthers;
};

struct Window {
  std::string base;  // The name of a window that it adds to, if any.
  std::vector<Expr> partition_by;
  std::vector<OrderItem> order_by;
  std::optional<Frame> frame;
};

struct CallClauses {
  bool distinct = false;
  bool ignore_nulls = false;
  std::vector<OrderItem> order_by;
  std::optional<Expr> filter;
  std::optional<Window> over;
};

struct SelectItem {
  Expr expr;
  std::string name;  // Its alias, else its column's name, else its text.
  bool aliased = false;
};

struct From;

// Which of main.t and temp.t a name means. A bare one means the temporary object, if there is one.
enum class SchemaName { kUnsaid, kMain, kTemp };

struct TableName {
  std::string name;  // With any other schema than those two: "information_schema.tables".
  SchemaName schema = SchemaName::kUnsaid;
};

struct TableFile {
  std::string path;
};

struct TableCall {
  std::string name;
  std::vector<Expr> args;
  std::vector<NamedExpr> options;  // A bare word is a ColumnName here.
  bool with_ordinality = false;
};

struct Join {
  enum class Kind { kInner, kLeft, kRight, kFull, kSemi, kAnti };
  Kind kind = Kind::kInner;
  std::unique_ptr<From> left;
  std::unique_ptr<From> right;
  // At most one of these three. With none, every pair of rows matches.
  std::optional<Expr> on;
  std::vector<std::string> using_columns;
  bool natural = false;
  bool asof = false;
};

struct Pivot {
  // Without values or a query, it has all the values that occur.
  struct Key {
    Expr expr;  // It may be a row.
    std::vector<SelectItem> values;
    QueryPtr query;
  };
  std::unique_ptr<From> input;
  std::vector<Key> keys;
  std::vector<SelectItem> aggregates;
  std::vector<SelectItem> group_by;
};

struct Unpivot {
  std::unique_ptr<From> input;
  std::vector<SelectItem> entries;  // Each is a star, or has a value for each of `value_columns`.
  std::string name_column = "name";
  std::vector<std::string> value_columns = {"value"};
  bool include_nulls = false;
};

struct Summarize {
  std::unique_ptr<From> input;
};

// USING SAMPLE or TABLESAMPLE.
struct Sample {
  // What `size` is: a number of rows, a percentage of the rows, or each row's chance in percent.
  enum class Kind { kRows, kShare, kChance };
  std::unique_ptr<From> input;
  Expr size;
  Kind kind = Kind::kRows;
  std::optional<Expr> seed;
};

struct From {
  Nested<std::variant<TableName, TableFile, TableCall, QueryPtr, Join, Pivot, Unpivot, Summarize,
                      Sample>>
      source;
  std::string alias;
  std::vector<std::string> column_aliases;
  std::unique_ptr<Expr> snapshot;  // Of AT (SNAPSHOT => ...), or null.
  Offset offset = kNoOffset;
};

struct GroupBy {
  bool all = false;
  std::vector<Expr> keys;
  // GROUPING SETS, ROLLUP and CUBE, multiplied out into positions in `keys`. Empty for one set of
  // all keys.
  std::vector<std::vector<size_t>> sets;
};

// FILL bucket [FROM time] [TO time] [WITH (column = value or PREVIOUS, ...)].
struct Fill {
  struct Column {
    std::string name;
    std::optional<Expr> value;  // None for PREVIOUS.
  };
  Expr bucket;
  std::optional<Expr> from;
  std::optional<Expr> to;
  std::vector<Column> columns;
};

struct NamedWindow {
  std::string name;
  Window window;
};

struct Select {
  bool distinct = false;
  std::vector<Expr> distinct_on;
  std::vector<SelectItem> items;
  std::unique_ptr<From> from;
  std::optional<Expr> where;
  std::optional<GroupBy> group_by;
  std::optional<Expr> having;
  std::unique_ptr<Fill> fill;
  std::vector<NamedWindow> windows;
  std::optional<Expr> qualify;
};

struct Values {
  std::vector<std::vector<Expr>> rows;  // At least one, all of one length.
};

struct SetOperation {
  enum class Kind { kUnion, kIntersect, kExcept };
  Kind kind = Kind::kUnion;
  bool all = false;
  bool by_name = false;
  std::vector<QueryPtr> inputs;  // Two, or more for a chain of unions.
};

struct CommonTable {
  std::string name;
  std::vector<std::string> columns;
  QueryPtr query;
  bool recursive = false;  // It follows WITH RECURSIVE, and so may read itself.
};

struct Query {
  std::vector<CommonTable> with;
  Nested<std::variant<Select, Values, SetOperation>> body;
  std::vector<OrderItem> order_by;
  std::optional<Expr> limit;
  std::optional<Expr> offset;
};

}  // namespace quern::internal::sql
