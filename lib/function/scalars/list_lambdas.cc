// The kernels of the functions that take a lambda. function/lambda.h describes their arguments.
#include <algorithm>

#include "column/list.h"
#include "function/evaluate.h"
#include "function/lambda.h"
#include "function/scalars/families.h"
#include "function/scalars/utf8.h"

namespace quern::internal {
namespace {

// Elements of the lists of several rows, on their way into a lambda's body.
class ElementBatch {
 public:
  explicit ElementBatch(Type element) : elements_(element), positions_(TypeId::kBigInt) {}

  void Add(uint32_t row, int64_t position, ListReader& element) {
    element.AddTo(elements_);
    positions_.Add(position);
    rows_.push_back(row);
  }

  // The row that each element is of.
  Rows rows() const { return rows_; }

  // The elements, their positions, and the captures of their rows.
  Batch Input(std::span<const Vector> captures) const {
    Batch input = {{elements_.View(), positions_.View()}, rows_.size()};
    for (const Vector& capture : captures) input.columns.push_back(capture.Take(rows_));
    return input;
  }

 private:
  VectorBuilder elements_;
  VectorBuilder positions_;
  std::vector<uint32_t> rows_;
};

// Runs the body over the elements of all rows, a batch of elements at a time.
Vector MapElements(const Expr& body, bool filters, Type type, std::span<const Vector> args,
                   size_t rows, const Context& context) {
  const Vector& lists = args[1];
  const Type element = lists.type().element();
  Vector out = Vector::Flat(type, rows);
  auto* results = out.mutable_values<std::string_view>();
  std::fill_n(results, rows, std::string_view(""));
  ListWriter list;
  uint32_t list_row = 0;
  const auto finish_list = [&] {
    if (!list.bytes().empty()) results[list_row] = out.arena().Copy(list.bytes());
    list.Clear();
  };

  ElementBatch batch(element);
  const auto run_batch = [&] {
    context.CheckCancelled();
    const Batch input = batch.Input(args.subspan(2));
    const Vector values = Evaluate(body, input, context);
    for (size_t i = 0; i < input.rows; ++i) {
      if (batch.rows()[i] != list_row) finish_list();
      list_row = batch.rows()[i];
      if (filters && (values.IsNull(i) || values.At<int64_t>(i) == 0)) continue;
      list.AddRow(filters ? input.columns[0] : values, i);
      CheckTextSize(list.bytes().size(), out.arena());
    }
    batch = ElementBatch(element);
  };

  for (uint32_t row = 0; row < rows; ++row) {
    if (lists.IsNull(row)) {
      out.SetNull(row);
      continue;
    }
    ListReader reader(lists.At<std::string_view>(row), element);
    for (int64_t position = 1; reader.Next(); ++position) {
      batch.Add(row, position, reader);
      if (batch.rows().size() == kBatchRows) run_batch();
    }
  }
  if (!batch.rows().empty()) run_batch();
  finish_list();
  return out;
}

// Reduces the lists of all rows in step: first each one's first element, then its second, and so
// on. Without an initial value, `first` makes one of the first element.
Vector ReduceElements(const Expr& body, const Expr* first, std::span<const Vector> args,
                      size_t rows, const Context& context) {
  const Vector& lists = args[1];
  const Type element = lists.type().element();
  const std::span<const Vector> captures = args.subspan(first != nullptr ? 2 : 3);
  std::vector<ListReader> readers;
  std::vector<uint32_t> open;  // The rows whose lists have not ended.
  for (uint32_t row = 0; row < rows; ++row) {
    readers.emplace_back(lists.IsNull(row) ? "" : lists.At<std::string_view>(row), element);
    if (!lists.IsNull(row)) open.push_back(row);
  }
  Vector so_far =
      first != nullptr ? Vector::Constant(Datum::Null(body.type), open.size()) : args[2].Take(open);

  // In the order in which the lists end, after a NULL for the rows that have no list.
  VectorBuilder results(body.type);
  results.AddNull();
  std::vector<uint32_t> result_of_row(rows);
  for (int64_t position = 1; !open.empty(); ++position) {
    context.CheckCancelled();
    ElementBatch batch(element);
    std::vector<uint32_t> ended;
    std::vector<uint32_t> going_on;
    for (uint32_t i = 0; i < open.size(); ++i) {
      const uint32_t row = open[i];
      if (readers[row].Next()) {
        batch.Add(row, position, readers[row]);
        going_on.push_back(i);
      } else {
        result_of_row[row] = static_cast<uint32_t>(results.size() + ended.size());
        ended.push_back(i);
      }
    }
    results.Append(so_far, ended);
    open.assign(batch.rows().begin(), batch.rows().end());

    // A copy, or each step's strings would keep those of all earlier steps alive.
    VectorBuilder carried(body.type);
    carried.Append(so_far, going_on);
    Batch input = batch.Input(captures);
    input.columns.insert(input.columns.begin(), carried.Finish());
    so_far = Evaluate(position == 1 && first != nullptr ? *first : body, input, context);
  }
  return results.Finish().Take(result_of_row);
}

// The body was made for certain types, which a change of a column's type leaves behind.
void CheckTypesOfBody(const LambdaCall& call) {
  std::vector<Type> types = {call.list->type.element(), TypeId::kBigInt};
  if (call.parameters > types.size()) types.insert(types.begin(), call.body->type);
  for (const ExprPtr& capture : call.captures) types.push_back(capture->type);
  bool fits = call.initial == nullptr || call.initial->type == call.body->type;
  Rewrite(call.body, [&](const ExprPtr& part) {
    fits &=
        !part->is_column() || (part->column < types.size() && types[part->column] == part->type);
    return ExprPtr();
  });
  if (!fits) Fail(ErrorCode::kInvalid, "a lambda was written for values of other types");
}

ExprPtr FitLambdaCall(ScalarCall& call) {
  const LambdaCall lambda(call.name, call.args);
  CheckTypesOfBody(lambda);
  const ExprPtr& body = lambda.body;
  Function function = {.deterministic = body->deterministic, .can_fail = body->can_fail};
  if (call.name == "$list_transform" || call.name == "$list_filter") {
    const bool filters = call.name == "$list_filter";
    QUERN_CHECK(!filters || body->type == TypeId::kBoolean);
    const Type type = filters ? lambda.list->type : Type::List(body->type);
    function.kernel = [=](std::span<const Vector> args, size_t rows, const Context& context) {
      return MapElements(*body, filters, type, args, rows, context);
    };
    return call.Finish(type, std::move(function));
  }
  const ExprPtr first = lambda.initial != nullptr
                            ? nullptr
                            : MakeCast(MakeColumn(1, lambda.list->type.element()), body->type);
  function.can_fail |= first != nullptr && first->can_fail;
  function.kernel = [=](std::span<const Vector> args, size_t rows, const Context& context) {
    return ReduceElements(*body, first.get(), args, rows, context);
  };
  return call.Finish(body->type, std::move(function));
}

}  // namespace

Scalars ListLambdaScalars() {
  using namespace sql_types;
  return {
      Scalar("$list_transform", {kBlob, kAnyList, kAny}, FitLambdaCall).Variadic(),
      Scalar("$list_filter", {kBlob, kAnyList, kAny}, FitLambdaCall).Variadic(),
      Scalar("$list_reduce", {kBlob, kAnyList, kAny}, FitLambdaCall).Variadic(),
      Scalar("$list_fold", {kBlob, kAnyList, kAny, kAny}, FitLambdaCall).Variadic(),
  };
}

}  // namespace quern::internal
