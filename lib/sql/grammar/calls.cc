// Function calls, with the clauses of aggregates and windows.
#include <algorithm>

#include "base/text.h"
#include "function/foreign_names.h"
#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

CallClauses& ClausesOf(Call& call) {
  if (call.clauses == nullptr) call.clauses = std::make_unique<CallClauses>();
  return *call.clauses;
}

// EXTRACT(part FROM time)
void ReadExtract(TokenStream& in, Call& call) {
  call.name = "date_part";
  call.args.push_back(LiteralOf(Datum::Varchar(
      in.At(Token::Kind::kString) ? in.String() : in.Name("a part of a time, such as year"))));
  in.Expect("FROM");
  call.args.push_back(ReadExpression(in));
}

// POSITION(part IN text)
void ReadPosition(TokenStream& in, Call& call) {
  call.name = "strpos";
  Expr part = ReadArithmetic(in);
  in.Expect("IN");
  call.args.push_back(ReadExpression(in));
  call.args.push_back(std::move(part));
}

// SUBSTRING(text [FROM start] [FOR length])
void ReadSubstring(TokenStream& in, Call& call) {
  call.args = in.List(ReadExpression);
  if (call.args.size() > 1 || in.At(")")) return;
  call.args.push_back(in.Accept("FROM") ? ReadExpression(in) : LiteralOf(Datum::BigInt(1)));
  if (in.Accept("FOR")) call.args.push_back(ReadExpression(in));
}

// TRIM([LEADING | TRAILING | BOTH] [characters] [FROM] text)
void ReadTrim(TokenStream& in, Call& call) {
  if (in.Accept("LEADING")) {
    call.name = "ltrim";
  } else if (in.Accept("TRAILING")) {
    call.name = "rtrim";
  } else {
    in.Accept("BOTH");
  }
  if (!in.At("FROM")) call.args = in.List(ReadExpression);
  if (in.Accept("FROM")) call.args.insert(call.args.begin(), ReadExpression(in));
}

void ReadNullTreatment(TokenStream& in, Call& call) {
  if (in.Accept("IGNORE", "NULLS")) ClausesOf(call).ignore_nulls = true;
  in.Accept("RESPECT", "NULLS");
}

void ReadArguments(TokenStream& in, Call& call) {
  if (in.At(")") || (in.At("*", ")") && call.name == "count" && in.Accept("*"))) return;
  if (!in.Accept("ALL") && in.Accept("DISTINCT")) ClausesOf(call).distinct = true;
  do {
    const Key next = in.AtName() ? in.Ahead().key : 0;
    if (next == ":="_key || next == "=>"_key) {
      std::string name = in.Name("the name of a parameter");
      in.Take();
      call.named_args.push_back({std::move(name), ReadExpression(in)});
    } else if (call.named_args.empty()) {
      call.args.push_back(ReadExpression(in));
    } else {
      in.FailAt(in.token(), "arguments without a name come before those with one");
    }
  } while (in.Accept(","));
  if (in.Accept("ORDER", "BY")) ClausesOf(call).order_by = in.List(ReadOrderItem);
  ReadNullTreatment(in, call);
}

// The same as ORDER BY among the arguments.
void ReadWithinGroup(TokenStream& in, const Token& name, Call& call) {
  constexpr std::string_view kOrdered[] = {"percentile_cont", "percentile_disc", "mode",
                                           "listagg",         "string_agg",      "array_agg"};
  if (std::ranges::count(kOrdered, call.name) == 0 || !ClausesOf(call).order_by.empty()) {
    in.FailAt(name, "WITHIN GROUP is for percentile_cont, percentile_disc, mode and listagg");
  }
  in.Expect("(");
  in.Expect("ORDER");
  in.Expect("BY");
  ClausesOf(call).order_by = in.List(ReadOrderItem);
  in.Expect(")");
}

// For a call that the grammar cannot go on with, such as make_interval(days => 3) or topK(3)(x).
void RefuseForeignCall(const TokenStream& in, const Token& name) {
  if (const std::string advice = FunctionSuggestion(name.text); !advice.empty()) {
    in.FailAt(name, Concat(Quoted(name.text), " is not built in", advice));
  }
}

Frame::Bound ReadFrameBound(TokenStream& in) {
  using enum Frame::Edge;
  if (in.Accept("CURRENT", "ROW")) return {kCurrentRow};
  if (in.Accept("UNBOUNDED", "PRECEDING")) return {kUnboundedPreceding};
  if (in.Accept("UNBOUNDED", "FOLLOWING")) return {kUnboundedFollowing};
  Expr offset = ReadArithmetic(in);
  if (in.Accept("PRECEDING")) return {kPreceding, std::move(offset)};
  if (!in.Accept("FOLLOWING")) in.Expected("PRECEDING or FOLLOWING");
  return {kFollowing, std::move(offset)};
}

Frame::Exclusion ReadFrameExclusion(TokenStream& in) {
  using enum Frame::Exclusion;
  if (in.Accept("CURRENT", "ROW")) return kCurrentRow;
  if (in.Accept("GROUP")) return kGroup;
  if (in.Accept("TIES")) return kTies;
  if (!in.Accept("NO", "OTHERS")) in.Expected("CURRENT ROW, GROUP, TIES or NO OTHERS");
  return kNoOthers;
}

bool AtFrame(const TokenStream& in) { return in.At("ROWS") || in.At("RANGE") || in.At("GROUPS"); }

Frame ReadFrame(TokenStream& in) {
  const Token unit = in.Take();
  Frame frame = {unit.key == "ROWS"_key    ? Frame::Unit::kRows
                 : unit.key == "RANGE"_key ? Frame::Unit::kRange
                                           : Frame::Unit::kGroups};
  const bool between = in.Accept("BETWEEN");
  frame.start = ReadFrameBound(in);
  if (between) {
    in.Expect("AND");
    frame.end = ReadFrameBound(in);
  }
  if (frame.start.edge > frame.end.edge || frame.start.edge == Frame::Edge::kUnboundedFollowing ||
      frame.end.edge == Frame::Edge::kUnboundedPreceding) {
    in.FailAt(unit, "this frame ends before it starts");
  }
  if (in.Accept("EXCLUDE")) frame.exclusion = ReadFrameExclusion(in);
  return frame;
}

}  // namespace

OrderItem ReadOrderItem(TokenStream& in) {
  OrderItem item = {in.Accept("ALL") ? Expr{Star{}} : ReadExpression(in)};
  item.descending = !in.Accept("ASC") && in.Accept("DESC");
  if (in.Accept("NULLS")) {
    item.nulls_first = in.Accept("FIRST");
    if (!item.nulls_first && !in.Accept("LAST")) in.Expected("FIRST or LAST");
  }
  return item;
}

Window ReadWindow(TokenStream& in) {
  in.Expect("(");
  Window window;
  if (in.AtName() && !in.At("PARTITION") && !AtFrame(in)) window.base = in.Name("a window name");
  if (in.Accept("PARTITION")) {
    in.Expect("BY");
    window.partition_by = in.List(ReadExpression);
  }
  if (in.Accept("ORDER")) {
    in.Expect("BY");
    window.order_by = in.List(ReadOrderItem);
  }
  if (AtFrame(in)) window.frame = ReadFrame(in);
  in.Expect(")");
  return window;
}

Expr ReadCall(TokenStream& in) {
  const Token name = in.token();
  Call call = {AsciiLower(in.AnyName("a function name"))};
  // Such functions finish aggregates, and trust their arguments.
  if (call.name.starts_with('$')) in.FailAt(name, "a function's name cannot start with $");
  in.Expect("(");
  switch (name.key) {
    case "EXTRACT"_key:
      ReadExtract(in, call);
      break;
    case "POSITION"_key:
      ReadPosition(in, call);
      break;
    case "SUBSTRING"_key:
      ReadSubstring(in, call);
      break;
    case "TRIM"_key:
      ReadTrim(in, call);
      break;
    default:
      if (!ReadLambdaArguments(in, call)) ReadArguments(in, call);
  }
  if (!in.At(")")) RefuseForeignCall(in, name);
  in.Expect(")");
  if (in.At("(")) {
    RefuseForeignCall(in, name);
    if (call.name == "quantile") in.FailAt(name, "write quantile(x, q), or approx_quantile(x, q)");
  }
  if (call.name == "timezone" && call.args.size() == 2 && call.clauses == nullptr) {
    return AtTimeZone(in, name, std::move(call.args[1]), std::move(call.args[0]));
  }
  if (in.Accept("WITHIN", "GROUP")) ReadWithinGroup(in, name, call);
  if (in.Accept("FILTER", "(")) {
    in.Accept("WHERE");
    ClausesOf(call).filter = ReadExpression(in);
    in.Expect(")");
  }
  // Without OVER after them, such words belong to the call that has this one as its argument.
  if ((in.At("IGNORE") || in.At("RESPECT")) && in.Ahead(2).key == "OVER"_key) {
    ReadNullTreatment(in, call);
  }
  if (in.Accept("OVER")) {
    ClausesOf(call).over = in.At("(") ? ReadWindow(in) : Window{in.Name("a window")};
  }
  return {std::move(call)};
}

}  // namespace quern::internal::sql
