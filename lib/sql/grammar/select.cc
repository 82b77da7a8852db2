// SELECT and its clauses, up to QUALIFY.
#include <numeric>

#include "base/text.h"
#include "column/text.h"
#include "sql/grammar/grammar.h"
#include "sql/parser.h"

namespace quern::internal::sql {
namespace {

// Cut short if it is long, or where a comment in it is not UTF-8.
std::string NameOfText(std::string_view text) {
  constexpr size_t kLongest = 200;
  text = text.substr(0, kLongest);
  while (!IsValidUtf8(text)) text.remove_suffix(1);
  return std::string(text);
}

void ReadSelectList(TokenStream& in, Select& select) {
  if (!in.Accept("ALL") && in.Accept("DISTINCT")) {
    if (in.Accept("ON")) {
      in.Expect("(");
      select.distinct_on = in.List(ReadExpression);
      in.Expect(")");
    } else {
      select.distinct = true;
    }
  }
  select.items.reserve(4);
  do {
    select.items.push_back(ReadSelectItem(in));
  } while (in.Accept(",") && !in.At("FROM") && !in.At(")") && !in.At(";") &&
           !in.At(Token::Kind::kEnd));
}

class GroupingReader {
 public:
  explicit GroupingReader(TokenStream& in) : in_(in) {}

  GroupBy Read() {
    if (in_.Accept("ALL")) return {.all = true};
    Sets product(1);
    do {
      const Sets factor = ReadElement();
      CheckCount(product.size() * factor.size());
      product = Multiply(std::move(product), factor);
    } while (in_.Accept(",") && !EndsKeys());
    if (product.size() == 1 && !keys_.empty()) product.clear();
    return {.keys = std::move(keys_), .sets = std::move(product)};
  }

 private:
  using Set = std::vector<size_t>;
  using Sets = std::vector<Set>;

  static void Append(Set& set, const Set& more) { set.insert(set.end(), more.begin(), more.end()); }

  static Sets Multiply(Sets left, const Sets& right) {
    if (right.size() == 1) {
      for (Set& set : left) Append(set, right[0]);
      return left;
    }
    Sets product;
    for (const Set& first : left) {
      for (const Set& second : right) Append(product.emplace_back(first), second);
    }
    return product;
  }

  // After a trailing comma.
  bool EndsKeys() const {
    return in_.At(Token::Kind::kEnd) || in_.At(";") || in_.At(")") || in_.At("HAVING") ||
           in_.At("WINDOW") || in_.At("QUALIFY") || ContinuesQuery(in_.token());
  }

  void CheckCount(size_t sets) const {
    if (sets > kMaxGroupingSets || (sets > 1 && keys_.size() > kMaxGroupingSets)) {
      in_.FailAt(
          in_.token(),
          Concat("GROUP BY has at most ", kMaxGroupingSets, " grouping sets, of as many keys"),
          ErrorCode::kLimit);
    }
  }

  // One key, or any number in parentheses.
  Set ReadKeys() {
    if (in_.Accept("(", ")")) return {};
    const size_t first = keys_.size();
    Expr key = ReadExpression(in_);
    if (key.AsRow() == nullptr) {
      keys_.push_back(std::move(key));
    } else {
      for (Expr& field : std::get<Shorthand>(key.node).args) keys_.push_back(std::move(field));
    }
    Set set(keys_.size() - first);
    std::iota(set.begin(), set.end(), first);
    return set;
  }

  Sets ReadElement() {
    const TokenStream::Nesting nesting(in_);
    Sets sets;
    if (in_.Accept("GROUPING", "SETS")) {
      in_.Expect("(");
      do {
        for (Set& set : ReadElement()) sets.push_back(std::move(set));
        CheckCount(sets.size());
      } while (in_.Accept(","));
    } else if (in_.Accept("ROLLUP", "(")) {
      sets.emplace_back();
      do {
        Set longer = sets.front();
        Append(longer, ReadKeys());
        sets.insert(sets.begin(), std::move(longer));
        CheckCount(sets.size());
      } while (in_.Accept(","));
    } else if (in_.Accept("CUBE", "(")) {
      sets.emplace_back();
      do {
        const Sets with_and_without = {ReadKeys(), Set()};
        CheckCount(sets.size() * 2);
        sets = Multiply(std::move(sets), with_and_without);
      } while (in_.Accept(","));
    } else {
      return {ReadKeys()};
    }
    in_.Expect(")");
    return sets;
  }

  TokenStream& in_;
  std::vector<Expr> keys_;
};

Fill::Column ReadFillColumn(TokenStream& in) {
  Fill::Column column = {in.Name("the name of a column of the result")};
  in.Expect("=");
  if (!in.Accept("PREVIOUS")) column.value = ReadExpression(in);
  return column;
}

Fill ReadFill(TokenStream& in) {
  Fill fill = {ReadExpression(in)};
  if (in.Accept("FROM")) fill.from = ReadExpression(in);
  if (in.Accept("TO")) fill.to = ReadExpression(in);
  if (in.Accept("WITH", "(")) {
    fill.columns = in.List(ReadFillColumn);
    in.Expect(")");
  }
  return fill;
}

NamedWindow ReadNamedWindow(TokenStream& in) {
  std::string name = in.Name("a window name");
  in.Expect("AS");
  return {std::move(name), ReadWindow(in)};
}

void ReadUsingSample(TokenStream& in, Select& select) {
  if (select.from == nullptr || !in.Accept("USING", "SAMPLE")) return;
  *select.from = ReadSample(in, std::move(*select.from));
}

}  // namespace

SelectItem ReadSelectItem(TokenStream& in) {
  const Token first = in.token();
  SelectItem item = {ReadExpression(in)};
  const std::string_view text = in.TextFrom(first);
  if (item.expr.As<Star>() != nullptr) return item;
  ReadAsColumnFilter(item.expr);
  const bool is_text = in.At("AS") && in.Ahead().kind == Token::Kind::kString && in.Accept("AS");
  const Token alias = in.token();
  item.name = is_text ? in.String() : ReadAlias(in);
  if (item.name.find('\0') != std::string::npos) in.FailAt(alias, "this name has a zero byte");
  item.aliased = !item.name.empty();
  if (!item.aliased) {
    const auto* column = item.expr.As<ColumnName>();
    const auto* call = item.expr.As<Call>();
    if (call != nullptr && call->name == "$member") {
      item.name = call->args[1].As<Literal>()->value.ToString();
    } else {
      item.name = column != nullptr ? column->column : NameOfText(text);
    }
  }
  return item;
}

Select ReadSelect(TokenStream& in) {
  Select select;
  if (in.Accept("SELECT")) ReadSelectList(in, select);
  if (in.Accept("FROM")) select.from = std::make_unique<From>(ReadFrom(in));
  if (select.items.empty() && in.Accept("SELECT")) ReadSelectList(in, select);
  if (select.items.empty()) select.items.push_back({{Star{}}});
  ReadUsingSample(in, select);
  if (in.Accept("WHERE")) select.where = ReadExpression(in);
  if (in.Accept("GROUP")) {
    in.Expect("BY");
    select.group_by = GroupingReader(in).Read();
  }
  if (in.Accept("HAVING")) select.having = ReadExpression(in);
  if (in.Accept("FILL")) select.fill = std::make_unique<Fill>(ReadFill(in));
  if (in.Accept("WINDOW")) select.windows = in.List(ReadNamedWindow);
  if (in.Accept("QUALIFY")) select.qualify = ReadExpression(in);
  ReadUsingSample(in, select);
  return select;
}

}  // namespace quern::internal::sql
