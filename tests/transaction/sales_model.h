// What a table of sales must hold, kept as a plain list of all its events, and random changes to
// it.
#pragma once

#include <functional>
#include <map>
#include <random>

#include "support/sql_client.h"

namespace quern::internal {

// Events are kept for this many days, and time is counted in hours from the start of 2025.
inline constexpr int kRetainedDays = 20;

struct Sale {
  int id;
  int hour;
  int shop;
  int item;
  int qty;
};

struct SalesModel {
  static void Create(SqlClient& client);
  static int64_t Micros(int hour);

  // The answers to some queries of every layout: what they should be, and what they are.
  std::string Expected() const;
  static std::string Actual(Engine& engine, const std::string& snapshot = "");
  // The same, and then those of each named snapshot.
  std::string ExpectedWithSnapshots() const;
  static std::string ActualWithSnapshots(Engine& engine);
  // The same for what no retention can change, which a transaction asks of its own snapshot.
  std::string ExpectedRecent() const;
  static std::string ActualRecent(SqlClient& client);

  std::vector<Sale> sales;
  int events_from = 0;              // An hour.
  std::optional<int> by_item_from;  // The bound of the rollup that comes and goes.
  bool has_note = false;            // A column that comes and goes.
  int64_t position = 0;
  std::map<std::string, std::shared_ptr<const SalesModel>> snapshots;
};

struct SalesChange {
  enum class Kind { kMaintenance, kSmallAppend, kLoad, kDelete, kDefinition, kExpiry, kRestore };

  std::string sql;
  bool has_position = false;
  // Makes the change in `model`, for a transaction that began at `seen`.
  std::function<void(const SalesModel& seen, SalesModel& model)> apply;
  Kind kind = Kind::kMaintenance;
};

class SalesWorkload {
 public:
  explicit SalesWorkload(uint64_t seed) : random_(seed) {}

  // Any change, or with `in_transaction` any that may follow BEGIN.
  SalesChange Next(const SalesModel& model, bool in_transaction);
  SalesChange Append(int rows);
  SalesChange DeleteOrUpdate(const SalesModel& model);
  SalesChange Correct(const SalesModel& model);
  SalesChange MoveShop();
  SalesChange ToggleRollup(const SalesModel& model);
  SalesChange ChangeColumn(const SalesModel& model);
  static SalesChange CreateSnapshot(const std::string& name);
  static SalesChange DropSnapshot(const std::string& name);
  // Once the clock has moved, a checkpoint follows, to apply retention to the restored table.
  SalesChange Restore(const std::string& snapshot) const;
  // One of those three. It may not follow BEGIN.
  SalesChange UseSnapshot(const SalesModel& model);

  // In a transaction of its own.
  static void Run(const SalesChange& change, const SalesModel& model, SqlClient& client);

  int Below(int limit) { return static_cast<int>(random_() % limit); }
  EngineOptions Options(size_t threads) {
    return {.threads = threads,
            .clock = [this] { return SalesModel::Micros(now_); },
            .sizes = kTinySizes};
  }

 private:
  std::mt19937_64 random_;
  int next_id_ = 0;
  std::atomic<int> now_ = kRetainedDays * 24;
};

}  // namespace quern::internal
