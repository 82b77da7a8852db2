// Random changes, some in transactions that others overtake, against a plain list of events.
#include <gtest/gtest.h>

#include "base/error.h"
#include "store/memory_store.h"
#include "transaction/sales_model.h"

namespace quern::internal {
namespace {

class ModelTest : public ::testing::TestWithParam<int> {
 protected:
  ModelTest() {
    Reopen();
    SqlClient client(*engine_);
    SalesModel::Create(client);
    reader_.emplace(store_, EngineOptions{.read_only = true});
  }

  void Reopen() {
    EngineOptions options = workload_.Options(1 + GetParam() % 2 * 2);
    options.sync = GetParam() % 4 < 2;
    engine_.emplace(store_, options);
  }

  void RunAlone() {
    const SalesChange change = workload_.Next(model_);
    history_ += change.sql.substr(0, 150) + "\n";
    SqlClient client(*engine_);
    SalesWorkload::Run(change, model_, client);
    change.apply(SalesModel(model_), model_);
  }

  void RunOvertaken() {
    const SalesModel seen = model_;
    const int kind = workload_.Below(4);
    const SalesChange change = kind == 0   ? workload_.Append(workload_.Below(2) == 0 ? 5 : 50)
                               : kind == 1 ? workload_.ToggleRollup(seen)
                                           : workload_.DeleteOrUpdate(seen);
    history_ += "BEGIN; " + change.sql.substr(0, 150) + "\n";
    SqlClient client(*engine_);
    client.Begin();
    client.Do(change.sql);
    const std::string own_view = client.Do("SELECT * FROM daily");
    for (int others = 1 + workload_.Below(3); others > 0; --others) RunAlone();
    EXPECT_EQ(client.Do("SELECT * FROM daily"), own_view);
    std::vector<SourceAdvance> sources;
    if (change.has_position) sources.push_back({"feed", model_.position, model_.position + 1});
    try {
      client.Commit(sources);
      change.apply(seen, model_);
      history_ += "committed\n";
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), ErrorCode::kConflict) << error.what();
      history_ += Concat(error.what(), "\n");
    }
  }

  SalesWorkload workload_{static_cast<uint64_t>(GetParam())};
  SalesModel model_;
  std::string history_;
  const std::shared_ptr<Store> store_ = MakeMemoryStore();
  std::optional<Engine> engine_;
  std::optional<Engine> reader_;
};

TEST_P(ModelTest, EveryLayoutHoldsWhatWasCommitted) {
  for (int step = 0; step < 40; ++step) {
    const int roll = workload_.Below(20);
    if (roll == 0) {
      Reopen();
    } else if (roll < 8) {
      RunOvertaken();
    } else {
      RunAlone();
    }
    ASSERT_EQ(SalesModel::Actual(step % 2 == 0 ? *engine_ : *reader_), model_.Expected())
        << history_;
  }
  EXPECT_GT(engine_->Check(engine_->context()).files, 2);
}

INSTANTIATE_TEST_SUITE_P(Seeds, ModelTest, ::testing::Range(0, 8));

}  // namespace
}  // namespace quern::internal
