#include "statement/statement_run.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "base/error.h"
#include "base/mutex.h"
#include "function/prunable.h"
#include "function/sandboxed_call.h"
#include "plan/bind/parameter_types.h"
#include "plan/build.h"
#include "statement/describe.h"
#include "statement/pg_catalog.h"
#include "statement/table_functions.h"

namespace quern::internal {
namespace {

// Passes its input through, and counts the rows for the progress callback.
class MeteredSource final : public Source, public Prunable {
 public:
  MeteredSource(SourcePtr input, double rows) : input_(std::move(input)), rows_(rows) {}

  void NeedOnly(const ExprPtr& condition) override { Prune(*input_, condition); }

  size_t Start(const Context& context) override {
    meter_ = context.progress;
    if (meter_ != nullptr) meter_->Expect(static_cast<uint64_t>(std::min(rows_, 1e18)));
    return input_->Start(context);
  }

  std::unique_ptr<Cursor> Open() override {
    return meter_ == nullptr ? input_->Open() : std::make_unique<Reader>(input_->Open(), *meter_);
  }

 private:
  struct Reader final : Cursor {
    Reader(std::unique_ptr<Cursor> input, ProgressMeter& meter)
        : input(std::move(input)), meter(meter) {}

    std::optional<Batch> Next() override {
      std::optional<Batch> batch = input->Next();
      if (batch) meter.Advance(batch->rows);
      return batch;
    }

    std::unique_ptr<Cursor> input;
    ProgressMeter& meter;
  };

  SourcePtr input_;
  double rows_;
  ProgressMeter* meter_ = nullptr;
};

TableSource Metered(TableSource table) {
  table.open = [open = std::move(table.open), rows = table.rows](std::vector<size_t> positions) {
    return std::make_unique<MeteredSource>(open(std::move(positions)), rows);
  };
  return table;
}

// A view that fails for other reasons than its names, such as a value, is there all the same.
bool CanBeBound(const View& view, Environment& environment) {
  try {
    CheckView({.name = view.name, .sql = view.sql}, /*is_temporary=*/false, environment);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    return error.code() != ErrorCode::kInvalid;
  }
  return true;
}

}  // namespace

StatementRun::StatementRun(Session& session, std::string_view sql, std::vector<Datum> parameters,
                           MemoryBudget* memory)
    : session_(session),
      sql_(sql),
      parameters_(std::move(parameters)),
      log_(client().instance().queries, client().id(), client().tenant().value_or(""), sql),
      context_(client().context()),
      gathered_(memory == nullptr ? context_.memory : memory),
      reading_at_(client().snapshot_name()) {
  if (memory != nullptr) context_.memory = memory;
  context_.start = log_.start();
  context_.cancelled = &client().cancelled();
  if (const auto timeout = session.settings.timeout; timeout.count() > 0) {
    context_.deadline = log_.start() + timeout;
  }
  if (session.on_progress) context_.progress = &progress_.emplace(session.on_progress);
  if (client().tenant()) {
    policies_.emplace(*this);
    EnterSandbox();
  }
}

void StatementRun::EnterSandbox() {
  sandbox_ = std::make_shared<Sandbox>(context_.memory->limit());
  context_.sandbox = sandbox_.get();
}

const Snapshot& StatementRun::latest() {
  if (latest_ == nullptr) latest_ = engine().Latest();
  return *latest_;
}

void StatementRun::CancelBy(CancelFlag flag) {
  cancelled_ = std::move(flag);
  context_.cancelled = cancelled_.get();
}

void StatementRun::ClaimPriority() {
  priority_claim_.emplace(*context_.query_priority, context_.start, context_.priority);
}

const Snapshot& StatementRun::present() {
  if (present_ == nullptr) {
    Transaction* transaction = session_.transaction ? session_.transaction->changes.get()
                               : targets_temporary_ ? nullptr
                                                    : own_transaction_.get();
    if (transaction == nullptr) latest();
    present_ = transaction == nullptr ? latest_ : transaction->snapshot();
  }
  return *present_;
}

const Snapshot& StatementRun::snapshot() {
  if (reading_at_.empty()) return present();
  SnapshotPtr& state = named_states_[reading_at_];
  if (state == nullptr) state = present().At(reading_at_);
  return *state;
}

void StatementRun::ForgetSnapshot() {
  present_ = latest_ = nullptr;
  named_states_.clear();
}

std::string StatementRun::ReadAt(std::string snapshot) {
  return std::exchange(reading_at_, std::move(snapshot));
}

const Snapshot* StatementRun::temporary_snapshot() {
  Engine* temporary = client().temporary_engine();
  if (temporary_snapshot_ == nullptr && temporary != nullptr) {
    Transaction* open = session_.transaction ? session_.transaction->temporary_changes.get()
                        : targets_temporary_ ? own_transaction_.get()
                                             : nullptr;
    temporary_snapshot_ = open == nullptr ? temporary->Latest() : open->snapshot();
  }
  return temporary_snapshot_.get();
}

void StatementRun::ResolveTarget(const sql::Statement& statement) {
  if (!statement.target || statement.target->schema == sql::SchemaName::kMain) return;
  if (statement.target->schema == sql::SchemaName::kTemp) {
    client().MakeTemporaryEngine();
    targets_temporary_ = true;
  } else if (const Snapshot* temporary = temporary_snapshot()) {
    const auto* drop = std::get_if<sql::Drop>(&statement.node);
    const auto* show = std::get_if<sql::ShowCreate>(&statement.node);
    const bool is_macro = (drop != nullptr && drop->kind == sql::ObjectKind::kMacro) ||
                          (show != nullptr && show->kind == sql::ObjectKind::kMacro);
    const std::string& name = statement.target->name;
    targets_temporary_ =
        is_macro ? temporary->FindMacro(name) != nullptr : temporary->HasName(name);
    // The statement may yet wait for a lock, and must read what is there afterwards.
    temporary_snapshot_ = nullptr;
  }
}

Transaction& StatementRun::ChangeTemporary() {
  std::unique_ptr<Transaction>& transaction =
      session_.transaction ? session_.transaction->temporary_changes : own_transaction_;
  if (transaction == nullptr) {
    transaction = client().temporary_engine()->Begin(
        session_.transaction ? Transaction::Scope::kExplicit : Transaction::Scope::kStatement);
  }
  return *transaction;
}

Transaction& StatementRun::Change() {
  const auto noted = [this](Transaction& transaction) -> Transaction& {
    if (!earlier_key_outcomes_) earlier_key_outcomes_ = transaction.KeyOutcomes();
    return transaction;
  };
  if (targets_temporary_) return noted(ChangeTemporary());
  client().CheckMayWrite();
  if (!session_.transaction) {
    if (!own_transaction_) own_transaction_ = engine().Begin(Transaction::Scope::kStatement);
    return noted(*own_transaction_);
  }
  if (session_.transaction->read_only) {
    Fail(kReadOnlyViolation, "the transaction is READ ONLY, so it cannot change anything");
  }
  return noted(*session_.transaction->changes);
}

WriteCount StatementRun::SettleKeys() {
  Transaction& transaction = Change();
  if (own_transaction_ == nullptr || transaction.is_staging()) {
    transaction.SettleKeys(context_);
    return transaction.KeyOutcomes() -= *earlier_key_outcomes_;
  }
  const std::unique_ptr<Transaction> own = std::move(own_transaction_);
  own->Commit({}, context_);
  FinishChange();
  return own->KeyOutcomes();
}

void StatementRun::FinishChange() {
  if (const auto own = std::move(own_transaction_)) own->Commit({}, context_);
  // Otherwise a committed write could be reported as cancelled, and be sent again.
  context_.cancelled = nullptr;
  context_.deadline.reset();
}

std::string StatementRun::BindPath(const sql::Expr& path) {
  client().CheckMayUseFiles();
  const Datum value = BindConstant(path, *this);
  if (value.is_null() || value.type() != TypeId::kVarchar) {
    Fail(ErrorCode::kInvalid, "a path must be text, such as 'events.csv', not ", value);
  }
  return value.ToString();
}

TableSource StatementRun::OpenFile(std::string path, std::string format,
                                   std::vector<NamedValue> options,
                                   std::vector<TargetColumn> target) {
  if (!session_.copy_input) client().CheckMayUseFiles();
  reads_outside_ = true;
  std::string label = Quoted(path);
  const bool may_reject = std::any_of(options.begin(), options.end(),
                                      [](const auto& option) { return option.name == "on_error"; });
  ReadRequest request = {std::move(path), std::move(format), ToFileOptions(std::move(options)),
                         std::move(target)};
  request.s3 = client().instance().options.object_store.s3;
  request.bytes = session_.copy_input;
  if (may_reject) {
    if (rejected_ == nullptr) rejected_ = request.rejected;
    if (parameter_types_ == nullptr) session_.rejected = rejected_;
    request.rejected = rejected_;
  }
  FileTable file = OpenFiles(std::move(request), context_);
  return Metered({std::move(label), std::move(file.schema), std::move(file.open), file.rows});
}

void StatementRun::DefineRelation(std::string name, TableSource rows) {
  defined_.emplace(defined_.begin(), std::move(name), std::move(rows));
}

std::optional<NamedRelation> StatementRun::FindRelation(std::string_view name) {
  if (!client().pg_user()) return FindOwnRelation(name);
  if (auto view = FindPgView(name)) return NamedRelation{.view = std::move(view)};
  if (auto found = FindOwnRelation(NameBehindPgCatalog(name))) return found;
  auto view = FindPgView(Concat("pg_catalog.", name));
  return view ? std::optional(NamedRelation{.view = std::move(view)}) : std::nullopt;
}

std::optional<NamedRelation> StatementRun::FindOwnRelation(std::string_view name) {
  for (const auto& [defined, rows] : defined_) {
    if (SameName(defined, name)) return NamedRelation{.source = rows};
  }
  if (std::optional<NamedRelation> found = FindStoredRelation(snapshot(), name)) {
    // Whether a view exists for a tenant shows only when it is bound.
    if (found->view ||
        (found->rollup != nullptr ? Shows(*found->table, *found->rollup) : Shows(*found->table))) {
      return found;
    }
  }
  if (auto rows = session_.arrow_tables.Find(name)) {
    return NamedRelation{.source = Metered(*std::move(rows))};
  }
  if (auto rows = InformationSchema(name, *this)) return NamedRelation{.source = std::move(rows)};
  return std::nullopt;
}

std::optional<NamedRelation> StatementRun::FindTemporary(std::string_view name) {
  const Snapshot* temporary = temporary_snapshot();
  if (temporary == nullptr) return std::nullopt;
  if (auto table = temporary->FindTable(name)) return NamedRelation{std::move(table)};
  if (const View* view = temporary->FindView(name)) return NamedRelation{.view = view->sql};
  return std::nullopt;
}

std::optional<std::string> StatementRun::FindMacro(std::string_view name, bool or_temporary) {
  const Snapshot* temporary = or_temporary ? temporary_snapshot() : nullptr;
  const View* macro = temporary != nullptr ? temporary->FindMacro(name) : nullptr;
  if (macro == nullptr) macro = snapshot().FindMacro(name);
  if (macro != nullptr) return macro->sql;
  return client().pg_user() ? FindPgMacro(name, client()) : std::nullopt;
}

std::vector<std::string> StatementRun::ShownNames() {
  if (!policies_) return snapshot().Names();
  std::vector<std::string> names;
  for (const auto& table : snapshot().tables) {
    if (!Shows(*table)) continue;
    names.push_back(table->name);
    for (const Rollup& rollup : table->rollups) {
      if (!rollup.replaced && Shows(*table, rollup)) names.push_back(rollup.name);
    }
  }
  // A view may read this very list. What it is given then is incomplete, and must not be kept.
  if (std::exchange(is_trying_views_, true)) return names;
  const absl::Cleanup restore = [this, defined = defined_]() mutable {
    defined_ = std::move(defined);
    is_trying_views_ = false;
  };
  for (const View& view : *snapshot().views) {
    if (!view.is_macro && CanBeBound(view, *this)) names.push_back(view.name);
  }
  return names;
}

std::vector<std::string> StatementRun::RelationNames() {
  std::vector<std::string> names = ShownNames();
  if (const Snapshot* temporary = temporary_snapshot())
    std::ranges::move(temporary->Names(), std::back_inserter(names));
  return names;
}

TableSource StatementRun::CallTableFunction(std::string_view name, std::vector<Datum> args,
                                            std::vector<NamedValue> options) {
  reads_outside_ |= !IsBuiltInTableFunction(name);
  TableSource table =
      internal::CallTableFunction({name, std::move(args), std::move(options)}, *this);
  return name.starts_with("read_") ? std::move(table) : Metered(std::move(table));
}

TableSource StatementRun::ReadFile(std::string_view path) {
  return OpenFile(std::string(path), "", {});
}

ExprPtr StatementRun::CallHostFunction(std::string_view name, std::span<const ExprPtr> args) {
  return client().instance().functions.CallScalar(name, args);
}

Datum StatementRun::Parameter(size_t index) {
  if (parameter_types_ != nullptr) return parameter_types_->StandIn(index);
  if (index >= parameters_.size()) {
    Fail(ErrorCode::kInvalid, "there is no value for the parameter $", index + 1);
  }
  return parameters_[index];
}

int64_t StatementRun::Now() {
  if (!now_) now_ = engine().Now();
  return *now_;
}

Datum StatementRun::Tenant() {
  return client().tenant() ? Datum::Varchar(*client().tenant()) : Environment::Tenant();
}

std::vector<Batch> StatementRun::Run(Query query) { return Gather(*Compile(query, options())); }

std::vector<Batch> StatementRun::Gather(Source& source) {
  Mutex mutex;
  std::vector<Batch> batches;
  Drain(source, context_, [&](size_t /*lane*/, Batch batch) {
    // A result has a copy of a value for each row that shares it.
    const size_t bytes = std::max(batch.Bytes(), sandbox_ != nullptr ? StringBytes(batch) : 0);
    const MutexLock lock(mutex);
    gathered_.Resize(gathered_.bytes() + bytes, "holding the whole result, rather than a stream,");
    batches.push_back(std::move(batch));
  });
  const auto by_piece = [](const Batch& a, const Batch& b) { return a.piece < b.piece; };
  if (!std::is_sorted(batches.begin(), batches.end(), by_piece)) {
    std::stable_sort(batches.begin(), batches.end(), by_piece);
  }
  return batches;
}

bool StatementRun::Rewind() {
  gathered_.TryResize(0);
  if (sandbox_ != nullptr) EnterSandbox();
  return !reads_outside_;
}

std::optional<NamedRelation> FindStoredRelation(const Snapshot& snapshot, std::string_view name) {
  if (auto table = snapshot.FindTable(name)) return NamedRelation{std::move(table)};
  if (auto [table, rollup] = snapshot.FindRollup(name); table != nullptr) {
    return NamedRelation{std::move(table), rollup};
  }
  if (const View* view = snapshot.FindView(name)) return NamedRelation{.view = view->sql};
  return std::nullopt;
}

std::vector<FileOption> ToFileOptions(std::vector<NamedValue> options) {
  std::vector<FileOption> converted;
  for (auto& [name, value] : options) converted.push_back({std::move(name), std::move(value)});
  return converted;
}

}  // namespace quern::internal
