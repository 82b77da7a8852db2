#include "sql/shape.h"

#include <absl/container/inlined_vector.h>

#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

constexpr size_t kLongestShape = 16384;
constexpr size_t kUsualValues = 8;

// Follows the clauses of a query without parsing it.
class ClauseTracker {
 public:
  // Whether a value here is only compared with. Elsewhere one may name a column, or stand for one.
  bool AwaitsValue() const {
    if (levels_.back().place != Place::kWhere) return false;
    switch (previous_) {
      case "="_key:
      case "<>"_key:
      case "!="_key:
      case "<"_key:
      case "<="_key:
      case ">"_key:
      case ">="_key:
      case "LIKE"_key:
      case "ILIKE"_key:
      case "BETWEEN"_key:
      case "AND"_key:
        return true;
      default:
        return levels_.back().follows_in && (previous_ == "("_key || previous_ == ","_key);
    }
  }

  void Pass(Key key) {
    Place& place = levels_.back().place;
    if (key == "("_key) {
      levels_.push_back(
          {place == Place::kSelectList ? Place::kName : place, previous_ == "IN"_key});
    } else if (key == ")"_key) {
      if (levels_.size() > 1) levels_.pop_back();
    } else if (place != Place::kName && previous_ != "AS"_key && previous_ != "."_key) {
      place = PlaceAfter(key, place);
    }
    previous_ = key;
  }

 private:
  // In parentheses within a select list, all text may be part of a column's name.
  enum class Place { kOther, kSelectList, kName, kWhere };
  struct Level {
    Place place = Place::kOther;
    bool follows_in = false;
  };

  Place PlaceAfter(Key word, Place place) const {
    switch (word) {
      case "SELECT"_key:
        return Place::kSelectList;
      case "FROM"_key:
        return place == Place::kSelectList && previous_ != "DISTINCT"_key ? Place::kOther : place;
      case "WHERE"_key:
        return previous_ == "("_key ? place : Place::kWhere;
      case "GROUP"_key:
        return previous_ == "WITHIN"_key ? place : Place::kOther;
      case "HAVING"_key:
      case "WINDOW"_key:
      case "QUALIFY"_key:
      case "ORDER"_key:
      case "LIMIT"_key:
      case "OFFSET"_key:
        return Place::kOther;
      default:
        return place;
    }
  }

  absl::InlinedVector<Level, 8> levels_ = {Level{}};
  Key previous_ = 0;
};

// Takes a value if one starts here, and returns what stands for it. Otherwise that is empty.
std::string_view LiftValue(TokenStream& in, std::vector<Datum>& values) {
  const auto lift = [&](Expr literal) {
    values.push_back(std::move(std::get<Literal>(literal.node).value));
  };
  if ((in.At("DATE") || in.At("TIMESTAMP")) && in.Ahead().kind == Token::Kind::kString) {
    const bool is_date = in.Take().key == "DATE"_key;
    values.push_back(Datum::Varchar(in.String()));
    return is_date ? " CAST(? AS DATE) " : " CAST(? AS TIMESTAMP) ";
  }
  // Before AT TIME ZONE, text does not mean what a parameter would.
  if (in.At(Token::Kind::kString) && in.Ahead().key != "AT"_key) {
    lift(ReadString(in));
  } else if (in.At(Token::Kind::kNumber)) {
    lift(ReadNumber(in, /*negative=*/false));
  } else {
    return {};
  }
  return "?";
}

// Calls on_lift(offset in the shape, offset in `text`) where each lifted value starts and ends.
template <typename OnLift>
std::optional<Shape> ReadShape(std::string_view text, OnLift on_lift) {
  TokenStream in(text);
  const Token first = in.token();
  if (!StartsQuery(first)) return std::nullopt;
  Shape shape;
  shape.text.reserve(text.size());
  shape.values.reserve(kUsualValues);
  ClauseTracker clauses;
  bool has_parameters = false;
  size_t copied = in.OffsetOf(first);
  while (!in.At(Token::Kind::kEnd) && !in.At(";")) {
    const Token token = in.token();
    const std::string_view mark = clauses.AwaitsValue() ? LiftValue(in, shape.values) : "";
    clauses.Pass(token.key);
    if (mark.empty()) {
      has_parameters |= in.Take().kind == Token::Kind::kParameter;
      continue;
    }
    shape.text.append(text, copied, in.OffsetOf(token) - copied).append(mark);
    copied = in.OffsetOf(token) + in.TextFrom(token).size();
    on_lift(shape.text.size() - mark.size(), in.OffsetOf(token));
    on_lift(shape.text.size(), copied);
  }
  shape.written = in.TextFrom(first);
  shape.text.append(text.data() + copied, shape.written.data() + shape.written.size());
  in.Accept(";");
  if (!in.At(Token::Kind::kEnd)) return std::nullopt;
  if (has_parameters) return Shape{std::string(shape.written), {}, shape.written};
  return shape;
}

}  // namespace

std::optional<Shape> ShapeOf(std::string_view text) {
  if (text.size() > kLongestShape) return std::nullopt;
  try {
    return ReadShape(text, [](size_t, size_t) {});
  } catch (const Error&) {
    return std::nullopt;  // The parser will say what is wrong.
  }
}

size_t OffsetBeforeShaping(std::string_view text, size_t offset) {
  std::optional<size_t> found;
  bool is_within_value = false;
  const std::optional<Shape> shape = ReadShape(text, [&](size_t in_shape, size_t in_text) {
    is_within_value = !is_within_value;
    if (in_shape <= offset) found = is_within_value ? in_text : in_text + (offset - in_shape);
  });
  if (found && !shape->values.empty()) return *found;
  return shape->written.data() - text.data() + offset;
}

}  // namespace quern::internal::sql
