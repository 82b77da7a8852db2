// Several transactions at a time offer rows with overlapping keys, while deletes and maintenance
// commit between theirs. The oracle is a map, to which each commit's rows are offered one by one.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstdlib>
#include <map>
#include <thread>

#include "base/error.h"
#include "store/memory_store.h"
#include "support/child.h"
#include "support/expect_error.h"
#include "support/fake_s3.h"
#include "support/scratch_folder.h"
#include "transaction/sales_model.h"

namespace quern::internal {
namespace {

enum class KeyRule { kError, kIgnore, kIgnoreWithoutEvents, kReplace, kVersions };

struct UsageEvent {
  int id;
  int hour;
  int units;
  int version = 0;
};

std::string UsageTime(int hour) { return Datum::Timestamp(SalesModel::Micros(hour)).ToString(); }

std::string InsertUsage(std::span<const UsageEvent> events) {
  std::vector<std::string> values;
  for (const auto& [id, hour, units, version] : events) {
    values.push_back(
        Concat("('", UsageTime(hour), "', ", id % 3, ", 'e", id, "', ", units, ", ", version, ")"));
  }
  return "INSERT INTO usage VALUES " + Join(values, ", ");
}

struct UsageModel {
  void Create(SqlClient& client) const {
    const std::array<std::string_view, 5> options = {
        "on_conflict = 'error'", "on_conflict = 'ignore'",
        "on_conflict = 'ignore', keep_events = false", "on_conflict = 'replace'",
        "on_conflict = 'replace', version = 'version'"};
    client.Do(Concat(R"(
      CREATE TABLE usage (ts TIMESTAMP NOT NULL, tenant INTEGER, id VARCHAR, units BIGINT,
                          version INTEGER NOT NULL, PRIMARY KEY (tenant, id))
        PARTITION BY day(ts) WITH ()",
                     options[static_cast<size_t>(rule)], R"();
      CREATE ROLLUP daily AS SELECT date_trunc('day', ts) AS day, tenant, count(*), sum(units),
        max(units) FROM usage GROUP BY ALL)"));
  }

  bool replaces() const { return rule >= KeyRule::kReplace; }
  bool keeps_events() const { return rule != KeyRule::kIgnoreWithoutEvents; }

  WriteCount Offer(std::span<const UsageEvent> offered) {
    WriteCount count;
    for (const UsageEvent& event : offered) {
      const auto [stored, is_new] = events.try_emplace(event.id, event);
      if (is_new) continue;
      if (!replaces() || (rule == KeyRule::kVersions && event.version <= stored->second.version)) {
        ++count.duplicates;
      } else if (stored->second.hour < events_from) {
        ++count.expired;
      } else {
        ++count.replaced;
        stored->second = event;
      }
    }
    return count;
  }

  std::string Expected() const {
    std::vector<std::string> stored;
    std::map<std::string, std::array<int, 3>> totals;
    for (const auto& [id, event] : events) {
      if (keeps_events() && event.hour >= events_from) {
        stored.push_back(Concat("e", id, " ", UsageTime(event.hour), " ", event.units));
      }
      auto& [count, sum, most] = totals[Concat(UsageTime(event.hour / 24 * 24), " ", id % 3)];
      ++count;
      sum += event.units;
      most = std::max(most, event.units);
    }
    std::vector<std::string> groups;
    for (const auto& [group, of] : totals) {
      groups.push_back(Concat(group, " ", of[0], " ", of[1], " ", of[2]));
    }
    return Concat(JoinRows(stored), "\n", JoinRows(groups));
  }

  std::string Actual(Engine& engine) const {
    SqlClient client(engine);
    const std::string query =
        Concat("SELECT id, ts, units FROM usage WHERE ts >= '", UsageTime(events_from), "'");
    return Concat(keeps_events() ? client.Do(query) : "", "\n", client.Do("SELECT * FROM daily"));
  }

  KeyRule rule;
  std::map<int, UsageEvent> events = {};
  int events_from = 0;  // An hour.
};

EngineOptions UsageOptions(size_t threads) {
  return {.threads = threads,
          .clock = [] { return SalesModel::Micros(30 * 24); },
          .sizes = {.seal_rows = 24, .load_rows = 40, .segment_rows = 32, .log_bytes = 6000}};
}

// QUERN_MODEL_SEEDS asks for a longer run.
int KeySeedCount() {
  const char* given = std::getenv("QUERN_MODEL_SEEDS");
  return given == nullptr ? 2 : std::stoi(given);
}

// Odd seeds have two writers on an object store, and even ones a folder.
class KeyModelTest : public ::testing::TestWithParam<std::tuple<KeyRule, int>> {
 protected:
  static constexpr int kGoneHours = 48;
  static constexpr int kHours = 6 * 24;

  struct OpenWrite {
    SqlClient client;
    UsageModel view;
    std::vector<UsageEvent> offered = {};
  };

  KeyModelTest() {
    Open(0);
    SqlClient client(*engines_[0]);
    model_.Create(client);
    if (on_object_store_) Open(1);
    std::vector<UsageEvent> first;
    for (; next_id_ < 45; ++next_id_) first.push_back({next_id_, Below(kHours), 1 + Below(50)});
    OfferAlone(first);
  }

  int Below(int limit) { return static_cast<int>(random_() % limit); }
  Engine& Writer() { return *engines_[on_object_store_ ? Below(2) : 0]; }

  void Open(size_t which) {
    EngineOptions options = UsageOptions(seed_ % 4 == 2 ? 3 : 1);
    options.object_store = objects_;
    if (on_object_store_) {
      engines_[which].emplace(FakeS3::kDatabase, options);
    } else {
      engines_[which].emplace(folder_, options);
    }
  }

  // Some batches have only new keys, which no stored row stands in the way of until others commit.
  std::vector<UsageEvent> SomeEvents() {
    const int rows = Below(3) == 0 ? 40 + Below(20) : 1 + Below(10);
    const bool has_retries = model_.rule == KeyRule::kError ? Below(6) == 0 : Below(3) > 0;
    const int first_hour = model_.replaces() ? kGoneHours : 0;
    std::vector<UsageEvent> events;
    for (int i = 0; i < rows; ++i) {
      const int id = !has_retries || Below(2) == 0 ? next_id_++
                     : Below(2) == 0               ? Below(next_id_)
                                                   : next_id_ - 1 - Below(40);
      events.push_back({id, first_hour + Below(kHours - first_hour), 1 + Below(50), Below(5)});
    }
    return events;
  }

  // Returns false if the rows are refused, as they should be.
  bool Send(std::span<const UsageEvent> events, UsageModel seen, absl::FunctionRef<void()> send) {
    if (seen.Offer(events).duplicates == 0 || seen.rule != KeyRule::kError) {
      send();
      return true;
    }
    EXPECT_FAILS(send(), kData, "duplicate key");
    return false;
  }

  void OfferAlone(const std::vector<UsageEvent>& events) {
    history_ += InsertUsage(events) + "\n";
    SqlClient client(Writer());
    if (!Send(events, model_, [&] { client.Do(InsertUsage(events)); })) return;
    const WriteCount expected = model_.Offer(events);
    const WriteCount& actual = client.key_outcomes();
    EXPECT_EQ(std::tie(actual.expired, actual.duplicates, actual.replaced),
              std::tie(expected.expired, expected.duplicates, expected.replaced));
  }

  void OfferWithin(std::optional<OpenWrite>& open) {
    if (!open) open.emplace(OpenWrite{SqlClient(Writer()), model_}).client.Begin();
    const std::vector<UsageEvent> events = SomeEvents();
    const std::string sql = InsertUsage(events);
    const bool is_staged = on_object_store_ && Below(3) == 0;
    history_ += Concat(&open - open_.data(), is_staged ? " staged: " : ": ", sql, "\n");
    const auto send = [&] {
      if (is_staged) return open->client.AppendStaged(open->client.Stage(sql));
      open->client.Do(sql + "; SELECT 1");
    };
    if (!Send(events, open->view, send)) return open.reset();
    open->view.Offer(events);
    open->offered.insert(open->offered.end(), events.begin(), events.end());
  }

  void Commit(std::optional<OpenWrite>& open) {
    history_ += Concat(&open - open_.data(), ": COMMIT\n");
    UsageModel after = model_;
    if (after.Offer(open->offered).duplicates > 0 && model_.rule == KeyRule::kError) {
      EXPECT_FAILS(open->client.Commit(), kConflict, "duplicate key");
    } else {
      open->client.Commit();
      model_ = std::move(after);
    }
    open.reset();
  }

  void Change() {
    const int roll = Below(12);
    std::string sql = roll % 2 == 0 ? "CHECKPOINT" : "COMPACT usage";
    if (roll < 4 && model_.keeps_events()) {
      const int id = Below(2) == 0 ? Below(next_id_) : next_id_ - 1 - Below(40);
      const auto stored = model_.events.find(id);
      if (stored != model_.events.end() && stored->second.hour < kGoneHours) return;
      sql = Concat(roll < 3 ? "DELETE FROM usage" : "UPDATE usage SET units = units + 100",
                   " WHERE tenant = ", id % 3, " AND id = 'e", id, "'");
      if (stored != model_.events.end() && roll == 3) stored->second.units += 100;
      if (roll < 3) model_.events.erase(id);
    } else if (roll < 7) {
      // Where the events are gone, the index alone tells which keys these are.
      const int first_day = model_.replaces() ? kGoneHours / 24 : 0;
      const int day = first_day + Below(kHours / 24 - first_day);
      const int tenant = Below(4);
      sql =
          Concat("DELETE FROM usage WHERE ts >= '", UsageTime(day * 24), "' AND ts < '",
                 UsageTime(day * 24 + 24), "'", tenant < 3 ? Concat(" AND tenant = ", tenant) : "");
      std::erase_if(model_.events, [&](const auto& entry) {
        return entry.second.hour / 24 == day && (tenant == 3 || entry.first % 3 == tenant);
      });
    } else if (roll == 7 && model_.keeps_events()) {
      sql = Concat("ALTER TABLE usage DROP EVENTS BEFORE '", UsageTime(kGoneHours), "'");
      model_.events_from = kGoneHours;
      // What such a write has counted as replaced in its own view would now be expired.
      for (std::optional<OpenWrite>& open : open_) {
        if (open && model_.rule == KeyRule::kVersions) open.reset();
      }
    }
    history_ += sql + "\n";
    SqlClient(Writer()).Do(sql);
  }

  void Step() {
    std::optional<OpenWrite>& open = open_[Below(static_cast<int>(open_.size()))];
    const int roll = Below(50);
    if (roll == 0) {
      history_ += "reopen\n";
      for (std::optional<OpenWrite>& each : open_) each.reset();
      Open(0);
    } else if (roll < 10) {
      OfferAlone(SomeEvents());
    } else if (roll < 20) {
      Change();
    } else if (roll < 30 || !open) {
      return OfferWithin(open);
    } else {
      Commit(open);
    }
    ASSERT_EQ(model_.Actual(Writer()), model_.Expected());
  }

  const int seed_ = std::get<1>(GetParam());
  const bool on_object_store_ = seed_ % 2 == 1;
  UsageModel model_ = {std::get<0>(GetParam())};
  std::mt19937_64 random_{static_cast<uint64_t>(5 * seed_ + static_cast<int>(model_.rule))};
  int next_id_ = 0;
  std::string history_;
  const std::shared_ptr<Store> folder_ = MakeMemoryStore();
  const ObjectStoreOptions objects_ = FakeS3::Options();
  std::array<std::optional<Engine>, 2> engines_;
  std::array<std::optional<OpenWrite>, 3> open_;
};

TEST_P(KeyModelTest, EachKeyCountsOnce) {
  for (int step = 0; step < 50; ++step) {
    ASSERT_NO_THROW(Step()) << history_;
    ASSERT_FALSE(HasFailure()) << history_;
  }
  EXPECT_GT(engines_[0]->Check(engines_[0]->context()).files, 2);
}

INSTANTIATE_TEST_SUITE_P(Seeds, KeyModelTest,
                         ::testing::Combine(::testing::Values(KeyRule::kError, KeyRule::kIgnore,
                                                              KeyRule::kIgnoreWithoutEvents,
                                                              KeyRule::kReplace,
                                                              KeyRule::kVersions),
                                            ::testing::Range(0, KeySeedCount())));

// Each batch overlaps the next few, and every third is a load. A retry has another day and units.
std::vector<UsageEvent> OverlappingBatch(int number) {
  std::vector<UsageEvent> events;
  for (int i = 0; i < (number % 3 == 0 ? 45 : 20); ++i) {
    events.push_back({8 * number + i, (number + i) % 72, 1 + number, number});
  }
  return events;
}

class KeyStreamTest : public ::testing::TestWithParam<KeyRule> {};

TEST_P(KeyStreamTest, AWriterThatIsKilledAndResendsCountsEachEventOnce) {
  const testing::ScratchFolder folder;
  UsageModel model = {GetParam()};
  {
    Engine engine("database", UsageOptions(1));
    SqlClient client(engine);
    model.Create(client);
  }
  void* const shared = mmap(nullptr, sizeof(std::atomic<int>), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  std::atomic<int>& acknowledged = *new (shared) std::atomic<int>(0);
  std::mt19937_64 random;
  int applied = 0;
  for (int crash = 0; crash < 4; ++crash) {
    const int before = acknowledged;
    testing::Child writer([&] {
      Engine engine("database", UsageOptions(1));
      for (int number = std::max(0, before - 2);; ++number) {
        SqlClient(engine).Do(InsertUsage(OverlappingBatch(number)));
        acknowledged = std::max(before, number + 1);
      }
    });
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    while (acknowledged < before + 3 && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 10'000));
    ASSERT_TRUE(writer.Kill());

    for (; applied < acknowledged; ++applied) model.Offer(OverlappingBatch(applied));
    // The batch that was under way is there whole, or not at all.
    UsageModel with_next = model;
    with_next.Offer(OverlappingBatch(applied));
    EngineOptions options = UsageOptions(1);
    options.read_only = true;
    Engine reader("database", options);
    const std::string actual = model.Actual(reader);
    if (actual != with_next.Expected()) {
      ASSERT_EQ(actual, model.Expected());
    }
    reader.Check(reader.context());
  }
  munmap(shared, sizeof(std::atomic<int>));
}

TEST_P(KeyStreamTest, ThreadsThatSendTheSameEventsNeverConflict) {
  constexpr int kBatches = 8;
  Engine engine(MakeMemoryStore(), UsageOptions(3));
  UsageModel model = {GetParam()};
  SqlClient client(engine);
  model.Create(client);
  std::atomic<uint64_t> added = 0;
  std::vector<std::jthread> writers;
  for (int i = 0; i < 3; ++i) {
    writers.emplace_back([&] {
      for (int number = 0; number < kBatches; ++number) {
        const std::vector<UsageEvent> events = OverlappingBatch(number);
        SqlClient writer(engine);
        EXPECT_NO_THROW(writer.Do(InsertUsage(events)));
        added += events.size() - writer.key_outcomes().duplicates - writer.key_outcomes().replaced;
      }
    });
  }
  writers.clear();
  for (int number = 0; number < kBatches; ++number) model.Offer(OverlappingBatch(number));
  EXPECT_EQ(model.Actual(engine), model.Expected());
  EXPECT_EQ(added, model.events.size());
}

INSTANTIATE_TEST_SUITE_P(Rules, KeyStreamTest,
                         ::testing::Values(KeyRule::kIgnore, KeyRule::kIgnoreWithoutEvents,
                                           KeyRule::kVersions));

class KeyIndexTest : public ::testing::Test {
 protected:
  const Layout& Index() { return (table_ = engine_.Latest()->GetTable("t"))->key->index; }

  Engine engine_{MakeMemoryStore(), UsageOptions(2)};
  SqlClient client_{engine_};
  std::shared_ptr<const Table> table_;
};

TEST_F(KeyIndexTest, ALoadOfManyChunksGoesByTheOrderOfItsInput) {
  for (const bool replaces : {false, true}) {
    client_.Do(Concat("CREATE TABLE t (id BIGINT PRIMARY KEY, n BIGINT) WITH (on_conflict = '",
                      replaces ? "replace" : "ignore", "')"));
    client_.Do("INSERT INTO t SELECT i % 50, i FROM range(20000)");
    EXPECT_EQ(client_.key_outcomes().duplicates + client_.key_outcomes().replaced, 19950);
    EXPECT_EQ(client_.Do("SELECT count(*), min(n), max(n) FROM t"),
              replaces ? "50 19950 19999" : "50 0 49");
    client_.Do("DROP TABLE t");
  }
}

TEST_F(KeyIndexTest, CompactionSplitsItByHashAndKeepsEveryKey) {
  client_.Do("CREATE TABLE t (id BIGINT PRIMARY KEY) WITH (on_conflict = 'ignore')");
  for (int part = 0; part < 4; ++part) {
    client_.Do(Concat("INSERT INTO t SELECT 4 * i + ", part, " FROM range(100)"));
  }
  client_.Do("DELETE FROM t WHERE id % 10 = 0; COMPACT t");
  EXPECT_EQ(Index().segments->size(), 8);
  for (const LiveSegment& live : *Index().segments) {
    EXPECT_EQ(live.segment->info().key_range / 8, 1);
    EXPECT_EQ(live.deleted, nullptr);
  }
  client_.Do("INSERT INTO t SELECT i FROM range(400)");
  EXPECT_EQ(client_.key_outcomes().duplicates, 360);
}

TEST_F(KeyIndexTest, AKeyThatIsAddedMeanwhileConflictsWithUncheckedRows) {
  client_.Do("CREATE TABLE t (id BIGINT); INSERT INTO t VALUES (1)");
  for (const int rows : {3, 100}) {
    SqlClient other(engine_);
    other.Begin();
    other.Do(Concat("INSERT INTO t SELECT i FROM range(", rows, ")"));
    client_.Do("ALTER TABLE t ADD PRIMARY KEY (id)");
    EXPECT_FAILS(other.Commit(), kConflict, "added a primary key");
    client_.Do("ALTER TABLE t DROP PRIMARY KEY");
  }
  client_.Begin();
  client_.Do("ALTER TABLE t ADD PRIMARY KEY (id)");
  SqlClient(engine_).Do("INSERT INTO t VALUES (1)");
  EXPECT_FAILS(client_.Commit(), kConflict, "duplicate key");
}

}  // namespace
}  // namespace quern::internal
