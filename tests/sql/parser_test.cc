#include "sql/parser.h"

#include <gtest/gtest.h>

#include "support/expect_error.h"

namespace quern::internal::sql {
namespace {

// With every call in prefix form.
std::string ShapeOf(const Expr& expr) {
  if (const auto* literal = expr.As<Literal>()) return literal->value.ToString();
  if (const auto* name = expr.As<ColumnName>()) return name->column;
  if (const auto* cast = expr.As<Cast>())
    return ShapeOf(*cast->value) + "::" + cast->type.ToString();
  const auto* call = expr.As<Call>();
  std::string shape = "(" + (call != nullptr ? call->name : "between");
  for (const Expr& arg : call != nullptr ? call->args : expr.As<Shorthand>()->args)
    shape += " " + ShapeOf(arg);
  return shape + ")";
}

std::string Shape(std::string_view sql) { return ShapeOf(ParseExpression(sql)); }

std::string TypedLiteral(std::string_view sql) {
  const Datum value = std::get<Literal>(ParseExpression(sql).node).value;
  return value.type().ToString() + " " + value.ToString();
}

std::string Repeated(std::string_view text, size_t count) {
  std::string repeated;
  for (size_t i = 0; i < count; ++i) repeated += text;
  return repeated;
}

TEST(Parser, OperatorsBindAsInPostgres) {
  EXPECT_EQ(Shape("a - b - c * d ^ 2"), "(- (- a b) (* c (pow d 2)))");
  EXPECT_EQ(Shape("a OR NOT b = c AND d AND e"), "(or a (and (not (= b c)) d e))");
  EXPECT_EQ(Shape("a = b IS NOT NULL"), "(not (is_null (= a b)))");
  EXPECT_EQ(Shape("a NOT BETWEEN 1 AND b + 1 AND c"), "(and (not (between a 1 (+ b 1))) c)");
  EXPECT_EQ(Shape("a || b + 1 LIKE c"), "(like (|| a (+ b 1)) c)");
  EXPECT_EQ(Shape("-a::int[]"), "(negate a::INTEGER[])");
  EXPECT_EQ(Shape("j->'a'->>'b' = c"), "(= (json_extract_string (json_extract j a) b) c)");
  EXPECT_EQ(Shape("a<-1"), "(< a -1)");
  EXPECT_EQ(Shape("a /* one /* two */ */ + -- three\n b"), "(+ a b)");
}

TEST(Parser, NumbersTakeTheNarrowestExactType) {
  EXPECT_EQ(TypedLiteral("2147483647"), "INTEGER 2147483647");
  EXPECT_EQ(TypedLiteral("2_147_483_648"), "BIGINT 2147483648");
  EXPECT_EQ(TypedLiteral("-9223372036854775808"), "BIGINT -9223372036854775808");
  EXPECT_EQ(TypedLiteral("9223372036854775808"), "DECIMAL(19,0) 9223372036854775808");
  EXPECT_EQ(TypedLiteral("0.050"), "DECIMAL(4,3) 0.050");
  EXPECT_EQ(TypedLiteral("-12.5"), "DECIMAL(3,1) -12.5");
  EXPECT_EQ(TypedLiteral("25e-1"), "DOUBLE 2.5");
  EXPECT_EQ(TypedLiteral("0xFF"), "BIGINT 255");
  EXPECT_FAILS(ParseExpression("10k"), kSyntax, "not a number");
  EXPECT_FAILS(ParseExpression("1e999"), kSyntax, "too large");
}

TEST(Parser, Text) {
  EXPECT_EQ(TypedLiteral(R"('it''s \n')"), R"(VARCHAR it's \n)");
  EXPECT_EQ(TypedLiteral(R"(E'it\'s\n\\')"), "VARCHAR it's\n\\");
  EXPECT_EQ(TypedLiteral("X'41ff'"), R"(BLOB A\xFF)");
  EXPECT_FAILS(ParseExpression("X'414'"), kSyntax, "two hexadecimal digits");
  EXPECT_FAILS(ParseExpression(R"(E'\q')"), kSyntax, "escapes");
  EXPECT_FAILS(ParseExpression("'\xFF'"), kSyntax, "not UTF-8");
  EXPECT_FAILS(ParseExpression("'open"), kSyntax, "never closed");
  EXPECT_FAILS(Parse("SELECT 1 /* open"), kSyntax, "never closed");
}

TEST(Parser, AnErrorPointsAtItsPlace) {
  EXPECT_FAILS(Parse("SELECT 1;\nSELECT 'é', FORM t x"), kSyntax,
               "syntax error at line 2, column 20: expected the end of the statement, found \"x\"\n"
               "  SELECT 'é', FORM t x\n"
               "                     ^");
  EXPECT_FAILS(Parse("SELECT (1\n\n"), kSyntax, "line 1, column 10: expected \")\", found the end");
  EXPECT_FAILS(Parse("SELCT 1"), kSyntax, "did you mean \"SELECT\"");
  EXPECT_FAILS(Parse("CREATE TABLE t (order INT)"), kSyntax, "only in double quotes");
  EXPECT_FAILS(ParseType("VARCHR"), kInvalid, "did you mean \"VARCHAR\"");
  EXPECT_FAILS(Parse("SELECT " + Repeated("1, ", 1000) + ") \x1b[2J"), kSyntax, "1, )  [2J\n");
}

TEST(Parser, StatementsKnowTheirTextAndParameters) {
  const std::string text = " ; SELECT ?, ';', ? -- ;\n; SELECT $3;;";
  const std::vector<Statement> statements = Parse(text);
  ASSERT_EQ(statements.size(), 2);
  EXPECT_EQ(text.substr(statements[0].offset, statements[0].length), "SELECT ?, ';', ?");
  EXPECT_EQ(statements[0].parameters, 2);
  EXPECT_EQ(statements[1].parameters, 3);
  EXPECT_FAILS(Parse("SELECT ?, $1"), kSyntax, "are all ?");
  EXPECT_EQ(FindStatementEnd("SELECT ';' /* ; */; x"), 19);
  EXPECT_EQ(FindStatementEnd("SELECT \";"), std::nullopt);
}

TEST(Parser, QuotedNamesReadBack) {
  EXPECT_EQ(QuoteName("isRobot"), "isRobot");
  for (const std::string name :
       {"select", "a b", "a\"; DROP TABLE t; --", "1x", " x", "x'", "current_date", "é"}) {
    EXPECT_EQ(Shape(QuoteName(name)), name);
  }
}

TEST(Parser, NestingMeetsALimit) {
  constexpr size_t kMany = 20'000;
  for (const std::string opening :
       {"(", "- ", "NOT ", "f(", "[", "CASE WHEN ", "(SELECT ", "x IN (", "f() OVER (ORDER BY "}) {
    EXPECT_FAILS(Parse("SELECT " + Repeated(opening, kMany)), kLimit, "nest at most 200")
        << opening;
  }
  EXPECT_FAILS(Parse(Repeated("(", kMany)), kLimit, "nest at most");
  EXPECT_FAILS(Parse("FROM " + Repeated("(", kMany)), kLimit, "nest at most");
  EXPECT_FAILS(Parse(Repeated("WITH a AS (", kMany)), kLimit, "nest at most");
  EXPECT_FAILS(Parse("FROM t GROUP BY " + Repeated("GROUPING SETS (", kMany)), kLimit,
               "nest at most");
  for (const std::string link :
       {" + 1", "::INT", "[1]", " IS NULL", " EXCEPT SELECT 1", " INTERSECT SELECT 1"}) {
    EXPECT_FAILS(Parse("SELECT x" + Repeated(link, kMany)), kLimit, "chained") << link;
  }
  EXPECT_FAILS(Parse("FROM t" + Repeated(", t", kMany)), kLimit, "chained");
  // Short chains add up to a high tree.
  EXPECT_FAILS(Parse("SELECT " + Repeated("(", 50) + "1" + Repeated(Repeated("+1", 50) + ")", 50)),
               kLimit, "chained");
  EXPECT_FAILS(Parse("FROM t GROUP BY CUBE (a" + Repeated(", a", 12) + ")"), kLimit,
               "4096 grouping sets");
  EXPECT_FAILS(Parse("SELECT $1000001"), kLimit, "parameters");
}

TEST(Parser, ListsAreFlat) {
  constexpr size_t kMany = 5000;
  EXPECT_EQ(ParseExpression("a" + Repeated(" OR a = 1", kMany)).As<Call>()->args.size(), kMany + 1);
  const QueryPtr chain = ParseQuery("SELECT 1" + Repeated(" UNION ALL SELECT 1", kMany));
  EXPECT_EQ(std::get<SetOperation>(chain->body).inputs.size(), kMany + 1);
}

}  // namespace
}  // namespace quern::internal::sql
