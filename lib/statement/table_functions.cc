#include "statement/table_functions.h"

#include <algorithm>

#include "base/error.h"
#include "exec/project.h"
#include "exec/range.h"
#include "function/evaluate.h"
#include "function/foreign_names.h"
#include "statement/statement_run.h"
#include "statement/system_tables.h"

namespace quern::internal {
namespace {

void RefuseOptions(const TableCall& call) {
  if (call.options.empty()) return;
  Fail(ErrorCode::kInvalid, call.name, " has no option ", Quoted(call.options[0].name));
}

RangeSpec RangeSpecOf(const TableCall& call) {
  const auto& args = call.args;
  const auto refuse = [&] {
    Fail(ErrorCode::kInvalid, call.name,
         " takes (stop), (start, stop) or (start, stop, step): integers, or two times and an "
         "INTERVAL");
  };
  const auto arg = [&](size_t i, Type type) {
    const ExprPtr value = MakeImplicitCast(MakeConstant(args[i]), type);
    if (value == nullptr) refuse();
    return EvaluateConstant(*MakeCast(value, type));
  };
  if (args.empty() || args.size() > 3) refuse();
  if (args.size() == 3 && (IsTime(args[0].type()) || args[2].type() == TypeId::kInterval)) {
    return {arg(0, TypeId::kTimestamp), arg(1, TypeId::kTimestamp), arg(2, TypeId::kInterval)};
  }
  if (args.size() == 1) return {Datum::BigInt(0), arg(0, TypeId::kBigInt), Datum::BigInt(1)};
  return {arg(0, TypeId::kBigInt), arg(1, TypeId::kBigInt),
          args.size() == 3 ? arg(2, TypeId::kBigInt) : Datum::BigInt(1)};
}

TableSource CallRange(TableCall& call, StatementRun& /*run*/) {
  RefuseOptions(call);
  RangeSpec spec = RangeSpecOf(call);
  spec.includes_stop = call.name == "generate_series";
  return {.label = Concat(call.name, "(", spec.start, ", ", spec.stop, ", ", spec.step, ")"),
          .schema = {{std::string(call.name), spec.start.type()}},
          .open = [spec](auto positions) { return PickColumns(MakeRange(spec), positions); },
          .rows = static_cast<double>(RangeSize(spec))};
}

TableSource CallFileReader(TableCall& call, StatementRun& run) {
  if (call.args.size() != 1 || call.args[0].type() != TypeId::kVarchar || call.args[0].is_null()) {
    Fail(ErrorCode::kInvalid, call.name,
         " takes the name of a file or a glob, and then options such as header = false");
  }
  const std::string_view format = call.name.substr(std::string_view("read_").size());
  return run.OpenFile(call.args[0].ToString(), std::string(format.substr(0, format.find('_'))),
                      std::move(call.options));
}

template <TableSource (*List)(StatementRun&)>
TableSource CallSystemTable(TableCall& call, StatementRun& run) {
  if (run.client().tenant() && call.name != "quern_queries") {
    Fail(kInsufficientPrivilege, "a tenant's connection cannot read ", call.name, "()");
  }
  RefuseOptions(call);
  if (!call.args.empty()) Fail(ErrorCode::kInvalid, call.name, " takes no arguments");
  TableSource table = List(run);
  table.label = Concat(call.name, "()");
  return table;
}

struct BuiltInTableFunction {
  std::string_view name;
  TableSource (*call)(TableCall& call, StatementRun& run);
};

constexpr BuiltInTableFunction kTableFunctions[] = {
    {"generate_series", CallRange},
    {"quern_advice", CallSystemTable<ListAdvice>},
    {"quern_maintenance", CallSystemTable<ListMaintenance>},
    {"quern_keys", CallSystemTable<ListKeys>},
    {"quern_macros", CallSystemTable<ListMacros>},
    {"quern_memory", CallSystemTable<ListMemory>},
    {"quern_policies", CallSystemTable<ListPolicies>},
    {"quern_queries", CallSystemTable<ListQueries>},
    {"quern_rejects", CallSystemTable<ListRejects>},
    {"quern_rollups", CallSystemTable<ListRollups>},
    {"quern_segments", CallSystemTable<ListSegments>},
    {"quern_snapshots", CallSystemTable<ListSnapshots>},
    {"quern_sources", CallSystemTable<ListSources>},
    {"quern_tables", CallSystemTable<ListTables>},
    {"range", CallRange},
    {"read_csv", CallFileReader},
    {"read_csv_auto", CallFileReader},
    {"read_json", CallFileReader},
    {"read_json_auto", CallFileReader},
    {"read_parquet", CallFileReader},
};

}  // namespace

TableSource CallTableFunction(TableCall call, StatementRun& run) {
  for (const auto& function : kTableFunctions) {
    if (function.name == call.name) return function.call(call, run);
  }
  const HostFunctions& hosted = run.client().instance().functions;
  if (auto table = hosted.CallTable(call.name, call.args)) {
    RefuseOptions(call);
    return *std::move(table);
  }
  std::vector<std::string> names = hosted.TableFunctionNames();
  for (const auto& function : kTableFunctions) names.emplace_back(function.name);
  Fail(kUndefinedFunction, "there is no table function ", Quoted(call.name),
       FunctionSuggestion(call.name, names));
}

bool IsBuiltInTableFunction(std::string_view name) {
  return std::any_of(std::begin(kTableFunctions), std::end(kTableFunctions),
                     [&](const auto& function) { return function.name == name; });
}

}  // namespace quern::internal
