#include "exec/scan/stored_paths.h"

#include <algorithm>

#include "base/stack.h"
#include "segment/segment_column.h"

namespace quern::internal {
namespace {

// Whether casting the stored numbers to `to` gives just what casting their texts would.
bool NumbersServe(Type stored, Type to) {
  if (stored == TypeId::kDouble) return to == stored;
  return IsInteger(stored) && IsNumber(to) && to != TypeId::kReal;
}

bool TakesALength(const ExprPtr& expr) {
  CheckStack();
  return expr->Calls("length") || std::ranges::any_of(expr->args, TakesALength);
}

class PathReplacer {
 public:
  explicit PathReplacer(const Segment& segment) : paths_(segment.PathColumns()) {}

  std::vector<ExprPtr> ReplaceIn(std::vector<ExprPtr> exprs) {
    for (ExprPtr& expr : exprs) {
      expr = Rewrite(expr, [this](const ExprPtr& node) { return Replacement(*node); });
    }
    return exprs;
  }

  const std::vector<StoredColumn>& used() const { return used_; }

 private:
  ExprPtr Replacement(const Expr& expr) {
    if (expr.Calls("length")) return ReadLengths(*expr.args[0]);
    if (expr.Calls("json_extract")) return ReadAs(TypeId::kJson, expr);
    if (expr.Calls("json_extract_string")) return ReadText(expr);
    // To a type that is not held as bytes, `->` casts as `->>` does.
    if (!(expr.Calls("cast") || expr.Calls("try_cast")) ||
        PhysicalOf(expr.type) == Physical::kBytes) {
      return nullptr;
    }
    const Expr& value = *expr.args[0];
    if (!value.Calls("json_extract") && !value.Calls("json_extract_string")) return nullptr;
    ExprPtr stored = ReadNumbers(value, expr.type);
    if (stored == nullptr) stored = ReadText(value);
    if (stored == nullptr) return nullptr;
    return MakeCast(stored, expr.type, expr.Calls("cast") ? CastMode::kExplicit : CastMode::kTry);
  }

  ExprPtr ReadText(const Expr& extract) { return ReadAs(TypeId::kVarchar, extract); }

  ExprPtr ReadAs(Type type, const Expr& extract) {
    const SegmentColumn* column = Find(extract, [type](Type stored) { return stored == type; });
    return column == nullptr ? nullptr : Use(column->id(), type);
  }

  ExprPtr ReadLengths(const Expr& strings) {
    if (!strings.is_column() || strings.type != TypeId::kVarchar) return nullptr;
    for (const SegmentColumn* column : paths_) {
      if (column->origin().column == strings.column && column->origin().path == kLengthPath) {
        return Use(column->id(), column->type());
      }
    }
    return nullptr;
  }

  // A scan widens integers by itself, and then still filters on their codes.
  ExprPtr ReadNumbers(const Expr& extract, Type to) {
    const SegmentColumn* column = Find(extract, [to](Type type) { return NumbersServe(type, to); });
    return column == nullptr ? nullptr
                             : Use(column->id(), to == TypeId::kBigInt ? to : column->type());
  }

  const SegmentColumn* Find(const Expr& extract, absl::FunctionRef<bool(Type)> suits) const {
    const Expr& document = *extract.args[0];
    const Datum& path = extract.args[1]->constant;
    if (!document.is_column() || path.is_null() || path.type() != TypeId::kVarchar) return nullptr;
    for (const SegmentColumn* column : paths_) {
      if (column->origin().column == document.column &&
          column->origin().path == path.as<std::string_view>() && suits(column->type())) {
        return column;
      }
    }
    return nullptr;
  }

  // A column keeps the type that it was first used with.
  ExprPtr Use(ColumnId id, Type type) {
    const auto known = std::find_if(used_.begin(), used_.end(),
                                    [id](const StoredColumn& column) { return column.id == id; });
    if (known != used_.end()) return MakeColumn(id, known->type);
    used_.push_back({id, type});
    return MakeColumn(id, type);
  }

  const std::span<const SegmentColumn* const> paths_;
  std::vector<StoredColumn> used_;
};

}  // namespace

std::optional<ScanSpec> WithStoredPaths(const ScanSpec& spec, const Segment& segment) {
  const auto is_json = [](const StoredColumn& column) { return column.type == TypeId::kJson; };
  const bool may_gain = std::ranges::any_of(spec.columns, is_json) ||
                        std::ranges::any_of(spec.outputs, TakesALength) ||
                        std::ranges::any_of(spec.conditions, TakesALength);
  if (!spec.use_indexes || !may_gain) {
    return std::nullopt;
  }
  PathReplacer replacer(segment);
  ScanSpec own = {.time_column = spec.time_column,
                  .spans = spec.spans,
                  .conditions = replacer.ReplaceIn(spec.conditions),
                  .outputs = replacer.ReplaceIn(spec.outputs),
                  .key_count = spec.key_count};
  if (replacer.used().empty()) return std::nullopt;
  own.columns = replacer.used();
  own.columns.insert(own.columns.end(), spec.columns.begin(), spec.columns.end());
  return own;
}

}  // namespace quern::internal
