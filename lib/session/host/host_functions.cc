#include "session/host/host_functions.h"

#include "base/mutex.h"
#include "exec/project.h"
#include "function/aggregate.h"
#include "function/evaluate.h"
#include "function/scalars/registry.h"
#include "session/host/result_data.h"
#include "session/host/row_gatherer.h"

namespace quern {

void Output::AppendRow(ListOf<Value> row) { rows_.AddRow(row); }
void Output::AppendColumns(ListOf<ColumnView> columns) { rows_.AddColumns(columns); }

namespace internal {
namespace {

// Runs the host's code, and names the function in what it throws.
void CallHost(std::string_view name, absl::FunctionRef<void()> call) {
  try {
    call();
  } catch (const Error& error) {
    Fail(error.code(), name, "(): ", error.what());
  } catch (const std::exception& error) {
    Fail(ErrorCode::kData, name, "(): ", error.what());
  }
}

Result ArgumentsForHost(std::span<const Vector> args, size_t rows) {
  Schema schema;
  for (const Vector& arg : args) schema.push_back({Concat("$", schema.size() + 1), arg.type()});
  Batch batch = {{args.begin(), args.end()}, rows};
  return MakeResult(std::move(schema), {&batch, 1});
}

std::vector<ExprPtr> FitHostArguments(std::string_view name, std::span<const Type> parameters,
                                      std::span<const ExprPtr> args) {
  std::vector<ExprPtr> fitted;
  for (size_t i = 0; i < args.size() && args.size() == parameters.size(); ++i) {
    if (ExprPtr arg = MakeImplicitCast(args[i], parameters[i])) fitted.push_back(std::move(arg));
  }
  if (fitted.size() == args.size() && fitted.size() == parameters.size()) return fitted;
  std::vector<std::string> wanted;
  std::vector<std::string> given;
  for (const Type type : parameters) wanted.push_back(type.ToString());
  for (const ExprPtr& arg : args) given.push_back(arg->type.ToString());
  Fail(ErrorCode::kInvalid, name, " takes (", Join(wanted, ", "), "), not (", Join(given, ", "),
       ")");
}

Vector ComputeInHost(const ScalarFunction& function, std::span<const Vector> args, size_t rows) {
  RowGatherer values({{function.name, function.result}});
  CallHost(function.name, [&] {
    Output output(values);
    function.compute(ArgumentsForHost(args, rows), output);
    if (values.rows() != rows) {
      Fail(ErrorCode::kInvalid, "it gave ", values.rows(), " values for ", rows, " rows");
    }
  });
  const std::vector<Batch> batches = values.Take();
  if (batches.size() == 1) return batches[0].columns[0];
  VectorBuilder all(function.result);
  for (const Batch& batch : batches) all.Append(batch.columns[0]);
  return all.Finish();
}

class HostTable final : public Source {
 public:
  HostTable(const TableFunction& function, std::vector<Vector> args)
      : function_(function), args_(std::move(args)), rows_(function.columns) {}

  size_t Start(const Context& /*context*/) override {
    CallHost(function_.name, [&] { reader_ = function_.open(ArgumentsForHost(args_, 1)); });
    return 1;
  }

  std::unique_ptr<Cursor> Open() override { return std::make_unique<Reader>(*this); }

 private:
  struct Reader final : Cursor {
    explicit Reader(HostTable& table) : table(table) {}
    std::optional<Batch> Next() override { return table.Next(); }
    HostTable& table;
  };

  std::optional<Batch> Next() {
    const MutexLock lock(mutex_);
    if (next_ == ready_.size() && reader_) {
      Output output(rows_);
      CallHost(function_.name, [&] { reader_(output); });
      ready_ = rows_.Take();
      next_ = 0;
      if (ready_.empty()) reader_ = nullptr;
    }
    if (next_ == ready_.size()) return std::nullopt;
    ready_[next_].piece = pieces_++;
    return std::move(ready_[next_++]);
  }

  const TableFunction& function_;
  const std::vector<Vector> args_;
  Mutex mutex_;
  TableFunction::Reader reader_;  // Null at the end.
  RowGatherer rows_;
  std::vector<Batch> ready_ ABSL_GUARDED_BY(mutex_);
  size_t next_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t pieces_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace

template <typename Function>
void HostFunctions::Insert(ByName<Function>& functions, Function function, bool is_built_in) {
  const std::string name = function.name;
  if (is_built_in || !functions.emplace(name, std::move(function)).second) {
    Fail(ErrorCode::kInvalid, "there is already a function ", Quoted(name));
  }
}

template <typename Function>
const Function* HostFunctions::Find(ByName<Function> HostFunctions::*kind,
                                    std::string_view name) const {
  const ReaderLock lock(mutex_);
  const ByName<Function>& functions = this->*kind;
  const auto found = functions.find(name);
  return found == functions.end() ? nullptr : &found->second;
}

void HostFunctions::Add(ScalarFunction function) {
  function.name = AsciiLower(function.name);
  if (function.name.empty() || function.result == Type() || !function.compute) {
    Fail(ErrorCode::kInvalid, "a scalar function needs a name, a result type and `compute`");
  }
  const bool is_built_in = IsScalar(function.name) || IsAggregate(function.name);
  const MutexLock lock(mutex_);
  Insert(scalars_, std::move(function), is_built_in);
}

void HostFunctions::Add(TableFunction function, bool is_built_in) {
  function.name = AsciiLower(function.name);
  if (function.name.empty() || function.columns.empty() || !function.open) {
    Fail(ErrorCode::kInvalid, "a table function needs a name, at least one column and `open`");
  }
  const MutexLock lock(mutex_);
  Insert(tables_, std::move(function), is_built_in);
}

ExprPtr HostFunctions::CallScalar(std::string_view name, std::span<const ExprPtr> args) const {
  const ScalarFunction* function = Find(&HostFunctions::scalars_, name);
  if (function == nullptr) return nullptr;
  const auto kernel = [function](std::span<const Vector> args, size_t rows, const Context&) {
    return ComputeInHost(*function, args, rows);
  };
  return MakeHostCall(
      {.name = function->name, .kernel = kernel, .deterministic = !function->is_volatile},
      function->result, FitHostArguments(name, function->parameters, args));
}

std::optional<TableSource> HostFunctions::CallTable(std::string_view name,
                                                    std::span<const Datum> args) const {
  constexpr double kGuessedRows = 100'000;
  const TableFunction* function = Find(&HostFunctions::tables_, name);
  if (function == nullptr) return std::nullopt;
  std::vector<ExprPtr> constants;
  for (const Datum& arg : args) constants.push_back(MakeConstant(arg));
  std::vector<Vector> values;
  for (const ExprPtr& arg : FitHostArguments(name, function->parameters, constants)) {
    values.push_back(Vector::Constant(EvaluateConstant(*arg), 1));
  }
  TableSource source = {.label = Concat(name, "()"), .rows = kGuessedRows};
  for (const auto& column : function->columns) source.schema.push_back({column.name, column.type});
  source.open = [function, values](std::vector<size_t> positions) {
    return PickColumns(std::make_unique<HostTable>(*function, values), std::move(positions));
  };
  return source;
}

std::vector<std::string> HostFunctions::TableFunctionNames() const {
  const ReaderLock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, function] : tables_) names.push_back(name);
  return names;
}

}  // namespace internal
}  // namespace quern
