// Functions of lists. Most work on elements as they are encoded, whatever their type.
#include "base/calendar.h"
#include "column/interval.h"
#include "column/list.h"
#include "function/call.h"
#include "function/scalars/exact.h"
#include "function/scalars/families.h"
#include "function/scalars/quotient.h"
#include "function/scalars/utf8.h"

namespace quern::internal {
namespace {

using Encoded = std::string_view;
using Elements = std::vector<Encoded>;

Elements ElementsOf(Encoded list, Type element) {
  Elements elements;
  for (ListReader reader(list, element); reader.Next();) elements.push_back(reader.encoded());
  return elements;
}

bool IsNullElement(Encoded element) { return element.size() == 1; }

// Sorted, without NULLs or repeats.
Elements ElementSetOf(Encoded list, Type element) {
  Elements set = ElementsOf(list, element);
  std::erase_if(set, IsNullElement);
  std::ranges::sort(set);
  set.erase(std::unique(set.begin(), set.end()), set.end());
  return set;
}

std::string ListOf(const Elements& elements) {
  std::string list;
  for (const Encoded element : elements) list += element;
  return list;
}

// The items from `first` to `last`, which count from 1 or back from -1, as offsets into `size`.
std::pair<int64_t, int64_t> SliceBounds(int64_t first, int64_t last, int64_t size) {
  const int64_t from = std::clamp<int64_t>(first < 0 ? size + first : first - 1, 0, size);
  return {from, std::clamp(last < 0 ? size + last + 1 : last, from, size)};
}

Encoded SliceOfList(Encoded list, Type element, int64_t first, int64_t last) {
  const size_t size = first < 0 || last < 0 ? ListSize(list, element) : list.size();
  const auto [from, to] = SliceBounds(first, last, static_cast<int64_t>(size));
  size_t start = 0;
  size_t end = 0;
  ListReader reader(list, element);
  for (int64_t i = 0; i < to && reader.Next(); ++i) {
    end += reader.encoded().size();
    if (i < from) start = end;
  }
  return list.substr(start, end - start);
}

std::string_view SliceOfText(std::string_view text, int64_t first, int64_t last) {
  const auto [from, to] = SliceBounds(first, last, CountCharacters(text));
  const size_t start = SkipCharacters(text, 0, from);
  return text.substr(start, SkipCharacters(text, start, to - from) - start);
}

// Turns a kernel that picks one element or none, as a list, into one that gives that element.
Kernel PickingKernel(Type element, Kernel pick) {
  return [element, pick = std::move(pick)](std::span<const Vector> args, size_t rows,
                                           const Context& context) {
    const Vector picked = pick(args, rows, context);
    VectorBuilder out(element);
    for (size_t r = 0; r < rows; ++r) {
      if (picked.IsNull(r) || AppendElements(picked.At<Encoded>(r), out) == 0) out.AddNull();
    }
    return out.View();
  };
}

Vector ListsOfRows(Type type, std::span<const Vector> args, size_t rows) {
  Vector out = Vector::Flat(type, rows);
  ListWriter list;
  for (size_t r = 0; r < rows; ++r) {
    list.Clear();
    for (const Vector& arg : args) list.AddRow(arg, r);
    CheckTextSize(list.bytes().size(), out.arena());
    out.mutable_values<Encoded>()[r] = out.arena().Copy(list.bytes());
  }
  return out;
}

ExprPtr FitListValue(ScalarCall& call) {
  const Type type = Type::List(Unify(call.args, "a list"));
  return call.Total(type, [type](std::span<const Vector> args, size_t rows, const Context&) {
    return ListsOfRows(type, args, rows);
  });
}

ExprPtr FitListLength(ScalarCall& call) {
  return call.Total(TypeId::kBigInt,
                    RowKernel(TypeId::kBigInt, [element = call.type(0).element()](Encoded list) {
                      return static_cast<int64_t>(ListSize(list, element));
                    }));
}

// array_length(l, 1), as PostgreSQL needs it.
ExprPtr FitLengthOfDimension(ScalarCall& call) {
  const Datum& dimension = call.Constant(1, "the dimension");
  if (dimension.is_null() || dimension.as<int64_t>() != 1) {
    Fail(ErrorCode::kInvalid, "a list has only dimension 1; for an inner list, use length(l[1])");
  }
  return MakeCall("length", {call.args[0]});
}

ExprPtr FitListExtract(ScalarCall& call) {
  const Type element = call.type(0).element();
  const auto pick = [element](Encoded list, int64_t at) {
    return SliceOfList(list, element, at, at);
  };
  return call.Total(element, PickingKernel(element, RowKernel(call.type(0), pick)));
}

// text[2] and json['key'].
ExprPtr FitOtherSubscript(ScalarCall& call) {
  if (call.type(0) == TypeId::kJson) return MakeCall("json_extract", std::move(call.args));
  if (call.type(0).id() == TypeId::kList) {
    return MakeCall(call.name,
                    {call.args[0], MakeCast(call.args[1], TypeId::kBigInt, CastMode::kAssign)});
  }
  return MakeCall("list_slice", {call.args[0], call.args[1], call.args[1]});
}

ExprPtr FitListSlice(ScalarCall& call) {
  const Type type = call.type(0);
  return call.Total(type, RowKernel(type, [type](Encoded list, int64_t first, int64_t last) {
                      return SliceOfList(list, type.element(), first, last);
                    }));
}

// Gives a list's elements and a value one type, which is the list's own if a constant can have it.
Type UnifyWithElements(ExprPtr& list, ExprPtr& value, std::string_view what) {
  const Type own = list->type.element();
  if (value->is_constant() && ConvertsImplicitly(*value, own)) value = MakeImplicitCast(value, own);
  ExprPtr both[] = {MakeColumn(0, own), value};
  const Type element = Unify(both, what);
  list = MakeCast(list, Type::List(element));
  value = both[1];
  return element;
}

ExprPtr FitListSearch(ScalarCall& call) {
  if (call.name == "contains") return MakeCall("list_contains", std::move(call.args));
  CompareAsReals(call.args);
  const Type element = UnifyWithElements(call.args[0], call.args[1], call.name);
  const bool gives_position = call.name == "list_position";
  const Type type = gives_position ? TypeId::kBigInt : TypeId::kBoolean;
  return call.Total(type, [=](std::span<const Vector> args, size_t rows, const Context&) {
    const Vector& values = args[1];
    const size_t count = values.is_constant() ? 1 : rows;
    const Vector wanted = ListsOfRows(args[0].type(), {&values, 1}, count);
    const Vector both[] = {args[0], count == 1 ? wanted.Repeat(0, rows) : wanted};
    return MapRows(type, both, rows, [=](Encoded list, Encoded value) -> std::optional<int64_t> {
      if (IsNullElement(value) && !gives_position) return std::nullopt;
      int64_t position = 1;
      for (ListReader reader(list, element); reader.Next(); ++position) {
        if (reader.encoded() == value) return gives_position ? position : 1;
      }
      return gives_position ? std::nullopt : std::optional(0);
    });
  });
}

ExprPtr FitListOverlap(ScalarCall& call) {
  CompareAsReals(call.args);
  const Type type = Unify(call.args, call.name);
  const auto common = [element = type.element()](Encoded a, Encoded b) {
    Elements both;
    std::ranges::set_intersection(ElementSetOf(a, element), ElementSetOf(b, element),
                                  std::back_inserter(both));
    return both;
  };
  if (call.name == "list_intersect") {
    return call.Total(type,
                      RowKernel(type, [=](Encoded a, Encoded b) { return ListOf(common(a, b)); }));
  }
  const auto test = [=, all = call.name == "list_has_all"](Encoded a, Encoded b) {
    return common(a, b).size() >= (all ? ElementSetOf(b, type.element()).size() : 1);
  };
  return call.Total(TypeId::kBoolean, RowKernel(TypeId::kBoolean, test));
}

// A NULL list counts as an empty one.
ExprPtr FitListConcat(ScalarCall& call) {
  const ExprPtr empty = MakeCall("list_value", {});
  ExprPtr joined = empty;
  for (const ExprPtr& list : call.args) {
    joined = MakeCall("||", {joined, MakeCall("coalesce", {list, empty})});
  }
  return joined;
}

ExprPtr FitListAddition(ScalarCall& call) {
  ExprPtr& value = call.args[call.name == "list_append" ? 1 : 0];
  UnifyWithElements(call.args[call.name == "list_append" ? 0 : 1], value, call.name);
  value = MakeCall("list_value", {value});
  return FitListConcat(call);
}

using Rearrange = Elements (*)(Encoded list, Type element);

Kernel RearrangingKernel(Type type, Rearrange rearrange) {
  return RowKernel(type, [=](Encoded list) { return ListOf(rearrange(list, type.element())); });
}

template <Rearrange kRearrange>
ExprPtr FitRearranged(ScalarCall& call) {
  return call.Total(call.type(0), RearrangingKernel(call.type(0), kRearrange));
}

template <bool kDescending>
Elements SortedElements(Encoded list, Type element) {
  Elements elements = ElementsOf(list, element);
  std::ranges::sort(elements);
  if (kDescending) std::reverse(elements.begin(), std::ranges::find_if(elements, IsNullElement));
  return elements;
}

// list_sort(l, 'DESC' [, 'NULLS FIRST'])
ExprPtr FitSortInOrder(ScalarCall& call) {
  const auto says = [&](size_t arg, std::string_view usual, std::string_view other) {
    const std::string word =
        arg < call.args.size() ? call.Constant(arg, "the order").ToString() : std::string(usual);
    if (!SameName(word, usual) && !SameName(word, other)) {
      Fail(ErrorCode::kInvalid, "list_sort takes '", usual, "' or '", other, "', not ",
           Quoted(word));
    }
    return SameName(word, other);
  };
  const bool descending = says(1, "ASC", "DESC");
  const bool nulls_first = says(2, "NULLS LAST", "NULLS FIRST");
  const ExprPtr sorted =
      MakeCall(descending != nulls_first ? "list_reverse_sort" : "list_sort", {call.args[0]});
  return nulls_first ? MakeCall("list_reverse", {sorted}) : sorted;
}

Elements ReversedElements(Encoded list, Type element) {
  Elements elements = ElementsOf(list, element);
  std::ranges::reverse(elements);
  return elements;
}

ExprPtr FitListEnd(ScalarCall& call) {
  return MakeCall(
      "list_extract",
      {std::move(call.args[0]), MakeConstant(Datum::BigInt(call.name == "list_first" ? 1 : -1))});
}

ExprPtr FitListExtreme(ScalarCall& call) {
  return MakeCall("list_extract", {MakeCall("list_distinct", std::move(call.args)),
                                   MakeConstant(Datum::BigInt(call.name == "list_min" ? 1 : -1))});
}

ExprPtr FitFloatListSum(ScalarCall& call) {
  call.args[0] = MakeCast(call.args[0], Type::List(TypeId::kDouble));
  const auto add_up = [average = call.name == "list_avg"](Encoded list) -> std::optional<double> {
    double sum = 0;
    double count = 0;
    for (ListReader reader(list, TypeId::kDouble); reader.Next();) {
      if (reader.is_null()) continue;
      sum += reader.Get<double>();
      ++count;
    }
    if (count == 0) return std::nullopt;
    return average ? sum / count : sum;
  };
  return call.Total(TypeId::kDouble, RowKernel(TypeId::kDouble, add_up));
}

struct ExactListSum {
  Int128 sum = 0;
  int64_t count = 0;  // Of the elements that are not NULL.
};

ExactListSum AddUpExactly(Encoded list, Type element, Type sum_type) {
  ExactListSum total;
  bool overflowed = false;
  for (ListReader reader(list, element); reader.Next();) {
    if (reader.is_null()) continue;
    const Int128 value =
        WithExact(element, [&]<typename T>(T) -> Int128 { return reader.Get<T>(); });
    overflowed |= __builtin_add_overflow(total.sum, value, &total.sum);
    ++total.count;
  }
  if (overflowed || !RangeOf(sum_type).Holds(total.sum)) {
    Fail(ErrorCode::kData, "overflow: the sum of a list does not fit in ", sum_type);
  }
  return total;
}

ExprPtr FitExactListAverage(ScalarCall& call) {
  const Type element = call.type(0).element();
  const auto average = [element, sum_type = Type::Decimal(kMaxDecimalDigits, element.scale()),
                        quotient = ExactQuotient(element.scale(), 0)](Encoded list) {
    const auto [sum, count] = AddUpExactly(list, element, sum_type);
    return count == 0 ? std::optional<double>() : quotient(sum, count);
  };
  return call.Finish(TypeId::kDouble, {.kernel = RowKernel(TypeId::kDouble, average),
                                       .can_fail = PhysicalOf(element) == Physical::kWide});
}

ExprPtr FitListSum(ScalarCall& call) {
  const Type element = call.type(0).element();
  if (!IsNumber(element) && element != TypeId::kNull) {
    Fail(ErrorCode::kInvalid, call.name, " takes a list of numbers, not ", call.type(0));
  }
  if (!IsExactNumber(element)) return FitFloatListSum(call);
  if (call.name == "list_avg") return FitExactListAverage(call);
  const Type type =
      IsInteger(element) ? TypeId::kBigInt : Type::Decimal(kMaxDecimalDigits, element.scale());
  const auto add_up = [=](Encoded list) {
    const auto [sum, count] = AddUpExactly(list, element, type);
    return count == 0 ? std::nullopt : std::optional(sum);
  };
  return call.Partial(type, [=](std::span<const Vector> args, size_t rows, const Context&) {
    return NarrowExact(MapRows(Type::Decimal(kMaxDecimalDigits, 0), args, rows, add_up), type);
  });
}

// The inner lists, or the texts with a separator between them. NULLs are passed over.
std::string_view JoinElements(Arena& arena, Encoded list, std::string_view separator) {
  std::string out;
  std::string_view before;
  for (ListReader reader(list, TypeId::kVarchar); reader.Next();) {
    if (reader.is_null()) continue;
    CheckTextSize(out.size() + before.size(), arena);
    out.append(before).append(reader.Get<std::string_view>());
    before = separator;
  }
  return arena.Copy(out);
}

ExprPtr FitFlatten(ScalarCall& call) {
  const Type type = call.type(0).element();
  if (type == TypeId::kNull) return call.args[0];
  if (type.id() != TypeId::kList) {
    Fail(ErrorCode::kInvalid, "flatten takes a list of lists, not ", call.type(0));
  }
  const auto join = [](Arena& arena, Encoded lists) { return JoinElements(arena, lists, ""); };
  return call.Total(type, RowKernel(type, join));
}

ExprPtr FitListToString(ScalarCall& call) {
  call.args[0] = MakeCast(call.args[0], Type::List(TypeId::kVarchar));
  const auto join = [](Arena& arena, Encoded list, std::string_view separator) {
    return JoinElements(arena, list, separator);
  };
  return call.Total(TypeId::kVarchar, RowKernel(TypeId::kVarchar, join));
}

std::string_view SplitText(Arena& arena, std::string_view text, std::string_view separator) {
  CheckSearch(text, separator);
  ListWriter parts;
  while (true) {
    const size_t end = separator.empty() ? SkipCharacters(text, 0, 1) : text.find(separator);
    parts.Add(text.substr(0, end));
    if (end >= text.size()) return arena.Copy(parts.bytes());
    text.remove_prefix(end + separator.size());
  }
}

// `value_at` gives the nth value, or nothing if there is no such value.
template <typename ValueAt>
Encoded ListOfSteps(Arena& arena, int64_t end, bool with_end, int64_t direction, ValueAt value_at) {
  constexpr int64_t kMostSteps = 10'000'000;
  if (direction == 0) Fail(ErrorCode::kData, "the step of a series must not be zero");
  ListWriter list;
  for (int64_t n = 0; const std::optional<int64_t> value = value_at(n); ++n) {
    if (*value == end ? !with_end : (*value > end) == (direction > 0)) break;
    if (n == kMostSteps) {
      Fail(ErrorCode::kLimit, "a series in a list has at most ", kMostSteps,
           " values; use it in FROM for more");
    }
    list.Add(*value);
    if (n % (1 << 16) == 0) CheckTextSize(list.bytes().size(), arena);
  }
  CheckTextSize(list.bytes().size(), arena);
  return arena.Copy(list.bytes());
}

ExprPtr FitNumberSeries(ScalarCall& call) {
  if (call.args.size() == 1) call.args.insert(call.args.begin(), MakeConstant(Datum::BigInt(0)));
  if (call.args.size() == 2) call.args.push_back(MakeConstant(Datum::BigInt(1)));
  const auto series = [with_end = call.name != "range"](Arena& arena, int64_t start, int64_t end,
                                                        int64_t step) {
    return ListOfSteps(arena, end, with_end, step, [=](int64_t n) -> std::optional<int64_t> {
      const Int128 value = start + Int128{n} * step;
      if (!RangeOf(TypeId::kBigInt).Holds(value)) return std::nullopt;
      return static_cast<int64_t>(value);
    });
  };
  const Type type = Type::List(TypeId::kBigInt);
  return call.Partial(type, RowKernel(type, series));
}

ExprPtr FitTimeSeries(ScalarCall& call) {
  const auto series = [with_end = call.name != "range"](Arena& arena, int64_t start, int64_t end,
                                                        Int128 packed) {
    const Interval step = UnpackInterval(packed);
    return ListOfSteps(arena, end, with_end, IntervalLength(packed), [=](Int128 n) {
      const std::optional<Int128> way =
          PackInterval(n * step.months, n * step.days, n * step.micros);
      return way ? AddInterval(start, UnpackInterval(*way)) : std::nullopt;
    });
  };
  const Type type = Type::List(TypeId::kTimestamp);
  return call.Partial(type, RowKernel(type, series));
}

}  // namespace

Scalars ListScalars() {
  using namespace sql_types;
  Scalars scalars = {
      Scalar("list_value", {kAny}, FitListValue).Variadic(),
      Scalar("length", {kAnyList}, FitListLength),
      Scalar("length", {kAnyList, kBigInt}, FitLengthOfDimension),
      Alias("array_length", "length"),
      Scalar("list_extract", {kAnyList, kBigInt}, FitListExtract),
      Scalar("list_extract", {kAny, kAny}, FitOtherSubscript),
      Scalar("list_first", {kAnyList}, FitListEnd),
      Scalar("list_last", {kAnyList}, FitListEnd),
      Scalar("list_slice", {kAnyList, kBigInt, kBigInt}, FitListSlice),
      Total("list_slice", {kVarchar, kBigInt, kBigInt}, kVarchar,
            [](std::string_view text, int64_t first, int64_t last) {
              return SliceOfText(text, first, last);
            }),

      Scalar("list_contains", {kAnyList, kAny}, FitListSearch),
      Scalar("contains", {kAnyList, kAny}, FitListSearch),
      Alias("array_contains", "list_contains"),
      Alias("list_has", "list_contains"),
      Scalar("list_position", {kAnyList, kAny}, FitListSearch),
      Scalar("list_has_any", {kAnyList, kAnyList}, FitListOverlap),
      Scalar("list_has_all", {kAnyList, kAnyList}, FitListOverlap),
      Scalar("list_intersect", {kAnyList, kAnyList}, FitListOverlap),

      Scalar("list_concat", {kAnyList, kAnyList}, FitListConcat).Variadic(),
      Scalar("list_append", {kAnyList, kAny}, FitListAddition),
      Scalar("list_prepend", {kAny, kAnyList}, FitListAddition),
      Scalar("list_sort", {kAnyList}, FitRearranged<SortedElements<false>>),
      Scalar("list_sort", {kAnyList, kVarchar}, FitSortInOrder),
      Scalar("list_sort", {kAnyList, kVarchar, kVarchar}, FitSortInOrder),
      Scalar("list_reverse_sort", {kAnyList}, FitRearranged<SortedElements<true>>),
      Scalar("list_reverse", {kAnyList}, FitRearranged<ReversedElements>),
      Scalar("list_distinct", {kAnyList}, FitRearranged<ElementSetOf>),
      Scalar("flatten", {kAnyList}, FitFlatten),
      Alias("array_append", "list_append"),
      Alias("array_concat", "list_concat"),
      Alias("array_distinct", "list_distinct"),
      Alias("array_position", "list_position"),
      Alias("array_sort", "list_sort"),

      Scalar("list_min", {kAnyList}, FitListExtreme),
      Scalar("list_max", {kAnyList}, FitListExtreme),
      Scalar("list_sum", {kAnyList}, FitListSum),
      Scalar("list_avg", {kAnyList}, FitListSum),

      Scalar("array_to_string", {kAnyList, kVarchar}, FitListToString),
      Total("string_split", {kVarchar, kVarchar}, Type::List(kVarchar),
            [](Arena& arena, std::string_view text, std::string_view separator) {
              return SplitText(arena, text, separator);
            }),
      Alias("str_split", "string_split"),
      Alias("split", "string_split"),
      Alias("string_to_array", "string_split"),
  };
  for (const std::string_view name : {"range", "generate_series"}) {
    scalars.insert(scalars.end(),
                   {Scalar(name, {kBigInt}, FitNumberSeries),
                    Scalar(name, {kBigInt, kBigInt}, FitNumberSeries),
                    Scalar(name, {kBigInt, kBigInt, kBigInt}, FitNumberSeries),
                    Scalar(name, {kTimestamp, kTimestamp, kInterval}, FitTimeSeries)});
  }
  return scalars;
}

}  // namespace quern::internal
