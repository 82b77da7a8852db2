// Failures and power cuts at every operation of a mixed workload, and damage to every file.
#include <gmock/gmock.h>

#include "log/generation.h"
#include "support/expect_error.h"
#include "support/faulty_store.h"
#include "support/scratch_folder.h"
#include "transaction/sales_model.h"

namespace quern::internal {
namespace {

std::string Bytes(Store& store, const std::string& name) {
  return store.ReadRange(name, 0, store.Size(name).value_or(0));
}

// Runs each change of a workload again and again, from the same files, with a fault one operation
// later each time.
class FaultTest : public ::testing::Test {
 protected:
  struct Trial {
    std::shared_ptr<FaultyStore> store;
    Engine& engine;
    bool acknowledged;
    std::string before;
    std::string after;
  };

  static std::shared_ptr<FaultyStore> CopyOf(Store& from, uint64_t seed) {
    auto copy = std::make_shared<FaultyStore>(seed);
    for (const std::string& name : from.List()) {
      copy->PutIfAbsent(name, Bytes(from, name));
    }
    return copy;
  }

  void ForEachFault(uint64_t failures, const std::function<void(const Trial&)>& judge) {
    const auto store = std::make_shared<FaultyStore>();
    Engine engine(store, workload_.Options(1));
    SqlClient client(engine);
    SalesModel::Create(client);
    const auto nothing = [](const SalesModel&, SalesModel&) {};
    const std::vector<std::function<SalesChange()>> script = {
        [&] { return workload_.Append(2); },
        [&] { return SalesWorkload::CreateSnapshot("kept"); },
        [&] { return workload_.Append(1); },
        // This seals the snapshot's tail too.
        [&] {
          return SalesChange{"CHECKPOINT", false, nothing};
        },
        [&] { return workload_.Restore("kept"); },
        [&] { return SalesWorkload::DropSnapshot("kept"); },
        [&] { return workload_.Append(9); },
        [&] { return workload_.Append(20); },
        [&] { return workload_.Append(45); },
        [&] { return workload_.ToggleRollup(model_); },
        [&] { return workload_.Append(5); },
        [&] { return workload_.DeleteOrUpdate(model_); },
        [&] {
          return SalesChange{"COMPACT sales", false, nothing};
        },
        [&] { return workload_.ToggleRollup(model_); },
    };
    for (const auto& next : script) {
      const SalesChange change = next();
      SalesModel after = model_;
      change.apply(model_, after);
      for (uint64_t healthy = 0; TryWithFault(*store, change, after, healthy, failures, judge);) {
        ASSERT_FALSE(HasFailure()) << "operation " << healthy << " of " << change.sql;
        ++healthy;
      }
      SalesWorkload::Run(change, model_, client);
      model_ = after;
    }
  }

  // Returns false once the change is done before the fault.
  bool TryWithFault(Store& files, const SalesChange& change, const SalesModel& after,
                    uint64_t healthy, uint64_t failures,
                    const std::function<void(const Trial&)>& judge) {
    const std::shared_ptr<FaultyStore> store = CopyOf(files, ++trials_);
    Engine engine(store, workload_.Options(1));
    store->FailAfter(healthy, failures);
    bool acknowledged = true;
    try {
      SqlClient client(engine);
      SalesWorkload::Run(change, model_, client);
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kIo) << error.what();
      acknowledged = false;
    }
    const bool has_failed = store->has_failed();
    if (has_failed)
      judge({store, engine, acknowledged, model_.ExpectedWithSnapshots(),
             after.ExpectedWithSnapshots()});
    store->FailAfter(0, FaultyStore::kForEver);
    return has_failed;
  }

  std::string Recovered(FaultyStore& store) {
    const std::shared_ptr<FaultyStore> files = store.AfterPowerCut();
    Engine engine(files, workload_.Options(1));
    const std::string state = SalesModel::ActualWithSnapshots(engine);
    SqlClient(engine).Do("CREATE TABLE afterwards (n INTEGER)");
    EXPECT_TRUE(Engine(files, {.read_only = true}).Latest()->HasName("afterwards"));
    files->FailAfter(0, FaultyStore::kForEver);
    return state;
  }

  SalesWorkload workload_{11};
  SalesModel model_;
  uint64_t trials_ = 0;
};

TEST_F(FaultTest, APowerCutLeavesAllOfACommitOrNone) {
  ForEachFault(FaultyStore::kForEver, [&](const Trial& trial) {
    const std::string found = Recovered(*trial.store);
    if (trial.acknowledged || found != trial.before) {
      EXPECT_EQ(found, trial.after);
    }
  });
  EXPECT_GT(trials_, 100);
}

TEST_F(FaultTest, AFailureCostsOnlyItsOwnCommit) {
  ForEachFault(2, [&](const Trial& trial) {
    trial.store->FailAfter(FaultyStore::kForEver / 2, 0);
    const std::string& expected = trial.acknowledged ? trial.after : trial.before;
    SqlClient(trial.engine).Do("CREATE TABLE next (n INTEGER)");
    EXPECT_EQ(Recovered(*trial.store), expected);
  });
}

TEST_F(FaultTest, AnIncrementalBackupIsWholeOrAbsent) {
  Engine engine(std::make_shared<FaultyStore>(), workload_.Options(1));
  SqlClient client(engine);
  SalesModel::Create(client);
  const auto run = [&](const SalesChange& change) {
    SalesWorkload::Run(change, model_, client);
    change.apply(SalesModel(model_), model_);
  };
  const auto back_up_to = [&](const std::shared_ptr<Store>& store) {
    engine.Backup(store, engine.context(), /*is_incremental=*/true);
  };
  const auto found_in = [](const std::shared_ptr<Store>& store) {
    Engine copy(store, {.read_only = true});
    return SalesModel::ActualWithSnapshots(copy);
  };
  run(workload_.Append(4));
  client.Do("CHECKPOINT");
  run(workload_.Append(2));
  const auto earlier = std::make_shared<FaultyStore>();
  back_up_to(earlier);
  const auto before = std::make_shared<SalesModel>(model_);
  run(workload_.Append(2));
  // A new segment with a deleted row is written anew, not copied.
  const int last = model_.sales.back().id;
  client.Do(Concat("COMPACT sales; DELETE FROM sales WHERE id = ", last));
  model_.sales.pop_back();
  run(workload_.Append(2));
  model_.snapshots["backup_1"] = before;

  for (const uint64_t failures : {uint64_t{1}, FaultyStore::kForEver}) {
    for (uint64_t healthy = 0; !HasFailure(); ++healthy) {
      SCOPED_TRACE(Concat(failures, " failures from operation ", healthy));
      const std::shared_ptr<FaultyStore> store = CopyOf(*earlier, ++trials_);
      store->FailAfter(healthy, failures);
      bool acknowledged = true;
      try {
        back_up_to(store);
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::kIo) << error.what();
        acknowledged = false;
      }
      const std::shared_ptr<FaultyStore> files = store->AfterPowerCut();
      if (!acknowledged && found_in(files) == before->Expected()) back_up_to(files);
      EXPECT_EQ(found_in(files), model_.ExpectedWithSnapshots());
      if (!store->has_failed()) break;
    }
  }
  EXPECT_GT(trials_, 40);
}

TEST(Opening, SurvivesAPowerCutAtAnyPoint) {
  for (uint64_t healthy = 0;; ++healthy) {
    const auto store = std::make_shared<FaultyStore>(healthy);
    store->FailAfter(healthy, FaultyStore::kForEver);
    bool acknowledged = false;
    try {
      Engine engine(store, {});
      SqlClient(engine).Do("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (7)");
      acknowledged = true;
      engine.Close();
      break;
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), ErrorCode::kIo) << error.what();
    }
    Engine engine(store->AfterPowerCut(), {});
    if (acknowledged) {
      EXPECT_EQ(SqlClient(engine).Do("SELECT n FROM t"), "7");
    }
  }
}

TEST(Opening, SyncsWhatAWriterThatDidNotSyncHasLeft) {
  const auto store = std::make_shared<FaultyStore>();
  for (const bool sync : {true, false}) {
    store->syncs = sync;
    Engine engine(store, {.sync = sync});
    SqlClient(engine).Do(sync ? "CREATE TABLE t (n INTEGER)" : "INSERT INTO t VALUES (1)");
  }
  store->syncs = true;
  Engine engine(store, {});
  SqlClient(engine).Do("INSERT INTO t VALUES (10)");
  for (int cut = 0; cut < 8; ++cut) {
    Engine after(store->AfterPowerCut(), {});
    EXPECT_EQ(SqlClient(after).Do("SELECT sum(n) FROM t"), "11");
  }
}

TEST(Opening, LeavesAMissingSegmentToItsReaders) {
  const testing::ScratchFolder folder;
  std::optional<Engine> engine(std::in_place, "db", EngineOptions{.sync = false});
  SqlClient(*engine).Do("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1), (2); CHECKPOINT");
  const std::string name = engine->Latest()->AllSegments().front()->info().file;
  engine.reset();
  std::filesystem::remove("db/" + name);
  EXPECT_FAILS(SqlClient(engine.emplace("db", EngineOptions{})).Do("FROM t"), kCorrupt, name);
}

TEST(Opening, RemovesLeftoversThoughTheLogIsTorn) {
  const auto store = std::make_shared<FaultyStore>();
  Engine crashed(store, {});
  SqlClient(crashed).Do("CREATE TABLE t (n INTEGER)");
  const std::shared_ptr<FaultyStore> files = store->AfterPowerCut();
  files->Write(LogName(1), Bytes(*files, LogName(1)) + "torn");
  files->Write("left.segment", "it fills the disk");
  Engine engine(files, {});
  files->is_full = true;
  EXPECT_FAILS(SqlClient(engine).Do("CHECKPOINT"), kIo, ".log");
  EXPECT_EQ(files->Size("left.segment"), std::nullopt);
}

TEST(Opening, KnowsThatATableWhichLostAllIsAsGoodAsNew) {
  const std::string rollup =
      "CREATE ROLLUP r AS SELECT date_trunc('day', ts), count(*) FROM t GROUP BY ALL;";
  const auto store = std::make_shared<FaultyStore>();
  Engine crashed(store, {});
  SqlClient(crashed).Do(
      "CREATE TABLE t (ts TIMESTAMP) PARTITION BY day(ts) WITH (keep_events = false);" + rollup +
      "INSERT INTO t VALUES ('2025-06-01'); DROP ROLLUP r FORCE");
  Engine engine(store->AfterPowerCut(), {});
  EXPECT_EQ(SqlClient(engine).Do(rollup + "INSERT INTO t VALUES ('2025-01-01')"), "1 0");
}

TEST(Opening, AReaderGoesOnWhenAWriterCutsOffTheZerosUnderIt) {
  const auto store = std::make_shared<FaultyStore>();
  std::optional<Engine> writer(std::in_place, store, EngineOptions{});
  SqlClient(*writer).Do("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1)");
  const std::shared_ptr<FaultyStore> files = store->AfterPowerCut();
  const std::string log = LogName(1);
  files->Write(log, Bytes(*files, log) + std::string(999, '\0'));
  Engine reader(files, {.read_only = true});

  bool has_started = false;
  files->on_read = [&](const std::string& name) {
    if (name != log || std::exchange(has_started, true)) return;
    SqlClient(writer.emplace(files, EngineOptions{})).Do("INSERT INTO t VALUES (10)");
  };
  EXPECT_EQ(SqlClient(reader).Do("SELECT sum(n) FROM t"), "11");
  files->on_read = nullptr;
}

class DamageTest : public ::testing::Test {
 protected:
  DamageTest() {
    client_.Do("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1), (2); CHECKPOINT");
    client_.Do("INSERT INTO t VALUES (10)");
    last_record_ = Bytes(*store_, log_).size();
    client_.Do("INSERT INTO t VALUES (100)");
  }

  std::string CheckedSum() {
    Engine reader(store_, {.read_only = true});
    reader.Check(reader.context());
    return SqlClient(reader).Do("SELECT sum(n) FROM t");
  }

  const std::shared_ptr<Store> store_ = MakeMemoryStore();
  Engine engine_{store_, {}};
  SqlClient client_{engine_};
  const std::string log_ = LogName(2);
  size_t last_record_ = 0;
};

TEST_F(DamageTest, AnyChangedByteNamesItsFile) {
  ASSERT_THAT(store_->List(), ::testing::SizeIs(3));
  for (const std::string& name : store_->List()) {
    const std::string intact = Bytes(*store_, name);
    for (size_t place = 0; place < intact.size(); ++place) {
      std::string damaged = intact;
      damaged[place] ^= 0x10;
      store_->Write(name, damaged);
      SCOPED_TRACE(Concat(name, " at ", place));
      // The writer knows what it has committed. To others the last record may pass for torn.
      EXPECT_FAILS(engine_.Check(engine_.context()), kCorrupt, name);
      if (name == log_ && place >= last_record_) {
        EXPECT_EQ(CheckedSum(), "13");
      } else {
        EXPECT_FAILS(CheckedSum(), kCorrupt, name);
      }
    }
    store_->Write(name, intact);
  }
  EXPECT_EQ(CheckedSum(), "113");
}

// As a writer that syncs leaves its log when it is killed.
TEST_F(DamageTest, ZerosAfterTheLogHideNoDamage) {
  const std::string records = Bytes(*store_, log_);
  const std::string intact = records + std::string(100, '\0');
  for (size_t place = 0; place < intact.size(); ++place) {
    std::string damaged = intact;
    damaged[place] ^= 0x10;
    store_->Write(log_, damaged);
    SCOPED_TRACE(place);
    if (place < last_record_) {
      EXPECT_FAILS(CheckedSum(), kCorrupt, log_);
    } else {
      EXPECT_EQ(CheckedSum(), place < records.size() ? "13" : "113");
    }
  }
}

TEST_F(DamageTest, ALogThatLosesItsEndMayLoseOnlyOneRecordUnnoticed) {
  const std::string intact = Bytes(*store_, log_);
  for (size_t place = 0; place + 8 < intact.size(); ++place) {
    for (const std::string& end : {std::string(), std::string(200, '\0'), std::string(200, 'x')}) {
      store_->Write(log_, intact.substr(0, place) + end);
      SCOPED_TRACE(place);
      if (place + 8 < last_record_) {
        EXPECT_FAILS(CheckedSum(), kCorrupt, log_);
      } else if (place >= last_record_ && end.find('x') == std::string::npos) {
        EXPECT_EQ(CheckedSum(), "13");
      }
    }
  }
}

TEST_F(DamageTest, ABackupDoesNotPassDamageOn) {
  const testing::ScratchFolder folder;
  const std::string name = engine_.Latest()->AllSegments().front()->info().file;
  std::string damaged = Bytes(*store_, name);
  damaged[damaged.size() / 2] ^= 1;
  store_->Write(name, damaged);
  EXPECT_FAILS(engine_.Backup("copy", engine_.context()), kCorrupt, name);
  EXPECT_TRUE(std::filesystem::is_empty("copy"));
}

TEST_F(DamageTest, AFileThatIsMissingOrShortIsNamed) {
  engine_.Close();
  for (const std::string& name : store_->List()) {
    const std::string intact = Bytes(*store_, name);
    store_->Remove(name);
    EXPECT_FAILS(CheckedSum(), kCorrupt, name);
    for (const size_t size : {size_t{0}, intact.size() / 2, intact.size() - 1}) {
      store_->Write(name, intact.substr(0, size));
      EXPECT_FAILS(CheckedSum(), kCorrupt, name);
    }
    store_->Write(name, intact);
  }
}

TEST_F(DamageTest, ANewerFormatIsRefusedByName) {
  ByteWriter header;
  header.Raw("QUERNCAT");
  header.Fixed(kFormatVersion + 1);
  header.Fixed(Checksum(header.bytes()));
  store_->Write(ManifestName(2), header.bytes());
  EXPECT_FAILS(CheckedSum(), kUnsupported, ManifestName(2));
}

TEST(Opening, LeavesOtherFilesAlone) {
  const std::shared_ptr<Store> store = MakeMemoryStore();
  store->Write("notes.txt", "mine");
  EXPECT_FAILS(Engine(store, {}), kInvalid, "notes.txt");
  EXPECT_THAT(store->List(), ::testing::ElementsAre("notes.txt"));
}

}  // namespace
}  // namespace quern::internal
