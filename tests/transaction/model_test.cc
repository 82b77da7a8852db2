// Several transactions at a time make random changes, while other statements and maintenance commit
// between theirs. The oracle is a plain list of events, to which each commit is applied in turn.
#include <gtest/gtest.h>

#include <cstdlib>
#include <set>

#include "base/error.h"
#include "store/memory_store.h"
#include "support/fake_s3.h"
#include "transaction/sales_model.h"

namespace quern::internal {
namespace {

using enum SalesChange::Kind;

enum class Backend { kFolder, kUnsyncedFolder, kObjectStore };

// QUERN_MODEL_SEEDS asks for a longer run.
int SeedCount() {
  const char* given = std::getenv("QUERN_MODEL_SEEDS");
  return given == nullptr ? 4 : std::stoi(given);
}

class ModelTest : public ::testing::TestWithParam<std::tuple<Backend, int>> {
 protected:
  struct OpenTransaction {
    SqlClient client;
    int64_t first_position;
    SalesModel view;  // What it began with, and its own changes.
    std::vector<std::pair<SalesChange, SalesModel>> changes;  // Each with the view before it.
    std::set<SalesChange::Kind> own_kinds;
    std::set<SalesChange::Kind> others_kinds;  // Of the commits since it began.
  };

  ModelTest() {
    Open(0);
    SqlClient client(*engines_[0]);
    SalesModel::Create(client);
    Open(1);
    RunAlone(workload_.Append(60));
  }

  // A folder has a writer and a reader, and an object store two writers.
  void Open(size_t which) {
    const bool is_folder = backend_ != Backend::kObjectStore;
    EngineOptions options = workload_.Options(is_folder && seed_ % 2 == 1 ? 3 : 1);
    options.sync = backend_ != Backend::kUnsyncedFolder;
    options.read_only = is_folder && which == 1;
    options.object_store = objects_;
    if (is_folder) {
      engines_[which].emplace(folder_, options);
    } else {
      engines_[which].emplace(FakeS3::kDatabase, options);
    }
  }

  Engine& Writer() { return *engines_[backend_ == Backend::kObjectStore ? workload_.Below(2) : 0]; }

  void NoteCommit(const SalesChange& change, const SalesModel& seen) {
    change.apply(seen, model_);
    for (std::optional<OpenTransaction>& other : open_) {
      if (other && change.kind != kMaintenance) other->others_kinds.insert(change.kind);
    }
  }

  void RunAlone(const SalesChange& change) {
    history_ += change.sql.substr(0, 170) + "\n";
    SqlClient client(Writer());
    SalesWorkload::Run(change, model_, client);
    NoteCommit(change, SalesModel(model_));
  }

  void RunWithin(size_t slot) {
    std::optional<OpenTransaction>& open = open_[slot];
    if (!open)
      open.emplace(OpenTransaction{SqlClient(Writer()), model_.position, model_}).client.Begin();
    // The clock may have moved on, and a write then moves the bound in its own view too.
    SalesModel limits = open->view;
    limits.events_from = std::max(limits.events_from, model_.events_from);
    const SalesChange change = workload_.Next(limits, /*in_transaction=*/true);
    history_ += Concat(slot, ": ", change.sql.substr(0, 170), "\n");
    open->client.Do(change.sql);
    // Small appends add up to a load.
    const bool is_repeated = !open->own_kinds.insert(change.kind).second;
    if (is_repeated && change.kind == kSmallAppend) open->own_kinds.insert(kLoad);
    change.apply(open->changes.emplace_back(change, open->view).second, open->view);
    ASSERT_EQ(SalesModel::ActualRecent(open->client), open->view.ExpectedRecent());
  }

  // The rule of the manual. Refusing every commit would keep the tables right too.
  bool MayConflict(const OpenTransaction& open) const {
    const auto& [own, others] = std::tie(open.own_kinds, open.others_kinds);
    if (open.view.position != open.first_position && model_.position != open.first_position)
      return true;
    if (others.contains(kRestore)) return true;
    if (own.contains(kDelete) || own.contains(kDefinition)) return !others.empty();
    return own.contains(kLoad) && others.contains(kDefinition);
  }

  // Whether a row that it has deleted or updated was deleted or updated by another commit.
  bool MustConflict(const OpenTransaction& open) const {
    const auto qty_in = [](const SalesModel& model, int id) {
      const auto found = std::ranges::find(model.sales, id, &Sale::id);
      return found == model.sales.end() ? -1 : found->qty;
    };
    return std::ranges::any_of(open.changes.front().second.sales, [&](const Sale& sale) {
      return qty_in(open.view, sale.id) != sale.qty && qty_in(model_, sale.id) != sale.qty;
    });
  }

  void Commit(size_t slot) {
    OpenTransaction& open = *open_[slot];
    history_ += Concat(slot, ": COMMIT\n");
    std::vector<SourceAdvance> sources;
    if (open.view.position > open.first_position) {
      sources.push_back({"feed", open.first_position, open.view.position});
    }
    try {
      const bool is_repeat = !sources.empty() && model_.position >= open.view.position;
      ASSERT_EQ(open.client.Commit(sources), !is_repeat);
      if (!is_repeat) {
        ASSERT_FALSE(MustConflict(open));
        for (const auto& [change, seen] : open.changes) NoteCommit(change, seen);
      }
    } catch (const Error& error) {
      history_ += Concat(error.what(), "\n");
      ASSERT_EQ(error.code(), ErrorCode::kConflict);
      ASSERT_TRUE(MayConflict(open));
    }
    open_[slot].reset();
  }

  void Step() {
    const size_t slot = workload_.Below(static_cast<int>(open_.size()));
    const int roll = workload_.Below(66);
    if (roll == 0) {
      history_ += "reopen\n";
      for (std::optional<OpenTransaction>& open : open_) open.reset();
      Open(0);
    } else if (roll >= 60) {
      RunAlone(workload_.UseSnapshot(model_));
    } else if (roll < 14) {
      RunAlone(workload_.Next(model_, /*in_transaction=*/false));
    } else if (roll < 30 || !open_[slot]) {
      return RunWithin(slot);
    } else {
      Commit(slot);
    }
    Engine& reader = *engines_[workload_.Below(2)];
    if (roll > 0 && roll < 60) {
      ASSERT_EQ(SalesModel::Actual(reader), model_.Expected());
    } else {
      ASSERT_EQ(SalesModel::ActualWithSnapshots(reader), model_.ExpectedWithSnapshots());
    }
  }

  const Backend backend_ = std::get<0>(GetParam());
  const int seed_ = std::get<1>(GetParam());
  SalesWorkload workload_{static_cast<uint64_t>(3 * seed_ + static_cast<int>(backend_))};
  SalesModel model_;
  std::string history_;
  const std::shared_ptr<Store> folder_ = MakeMemoryStore();
  const ObjectStoreOptions objects_ = FakeS3::Options();
  std::array<std::optional<Engine>, 2> engines_;
  std::array<std::optional<OpenTransaction>, 3> open_;
};

TEST_P(ModelTest, EveryLayoutHoldsWhatWasCommitted) {
  for (int step = 0; step < 70; ++step) {
    ASSERT_NO_THROW(Step()) << history_;
    ASSERT_FALSE(HasFailure()) << history_;
  }
  // From a manifest, in which each snapshot is the difference from another.
  RunAlone({"CHECKPOINT", false, [](const SalesModel&, SalesModel&) {}});
  for (std::optional<OpenTransaction>& open : open_) open.reset();
  Open(1);
  EXPECT_EQ(SalesModel::ActualWithSnapshots(*engines_[1]), model_.ExpectedWithSnapshots())
      << history_;
  EXPECT_GT(engines_[0]->Check(engines_[0]->context()).files, 2);
}

INSTANTIATE_TEST_SUITE_P(Seeds, ModelTest,
                         ::testing::Combine(::testing::Values(Backend::kFolder,
                                                              Backend::kUnsyncedFolder,
                                                              Backend::kObjectStore),
                                            ::testing::Range(0, SeedCount())));

}  // namespace

}  // namespace quern::internal
