#include "transaction/sales_model.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/calendar.h"
#include "base/text.h"

namespace quern::internal {
namespace {

using enum SalesChange::Kind;

constexpr int kSalesHours = 12 * 24;
constexpr int kLatestBound = kSalesHours / 2;

std::string HourText(int hour) { return Datum::Timestamp(SalesModel::Micros(hour)).ToString(); }
std::string HourSql(int hour) { return Concat("TIMESTAMP '", HourText(hour), "'"); }

// For each key: the count, sum and maximum of qty.
std::string TotalsBy(std::span<const Sale> sales, int from,
                     const std::function<std::string(const Sale&)>& key) {
  std::map<std::string, std::array<int, 3>> totals;
  for (const Sale& sale : sales) {
    if (sale.hour < from) continue;
    auto& [count, sum, most] = totals[key(sale)];
    ++count;
    sum += sale.qty;
    most = std::max(most, sale.qty);
  }
  std::vector<std::string> rows;
  rows.reserve(totals.size());
  for (const auto& [name, of] : totals)
    rows.push_back(Concat(name, " ", of[0], " ", of[1], " ", of[2]));
  return JoinRows(std::move(rows));
}

void RaiseQty(Sale& sale) { sale.qty += 100; }

// Without `update`, the picked events are deleted.
SalesChange RemoveOrUpdate(std::string sql, std::function<bool(const Sale&)> picks,
                           void (*update)(Sale&)) {
  const auto apply = [picks = std::move(picks), update](const SalesModel& seen, SalesModel& model) {
    std::set<int> ids;
    for (const Sale& sale : seen.sales) {
      if (picks(sale)) ids.insert(sale.id);
    }
    const auto is_picked = [&](const Sale& sale) { return ids.contains(sale.id); };
    if (update == nullptr) std::erase_if(model.sales, is_picked);
    for (Sale& sale : model.sales) {
      if (is_picked(sale)) update(sale);
    }
  };
  return {.sql = std::move(sql), .apply = apply, .kind = kDelete};
}

}  // namespace

int64_t SalesModel::Micros(int hour) {
  return ToDays({2025, 1, 1}) * kMicrosPerDay + hour * kMicrosPerHour;
}

void SalesModel::Create(SqlClient& client) {
  client.Begin();
  client.Do(Concat(R"(
    CREATE TABLE sales (ts TIMESTAMP NOT NULL, id INTEGER, shop INTEGER, item VARCHAR, qty BIGINT)
      PARTITION BY day(ts) CLUSTER BY (shop) WITH (retention = ')",
                   kRetainedDays, R"( days');
    CREATE ROLLUP daily AS SELECT date_trunc('day', ts) AS day, shop, count(*), sum(qty), max(qty)
      FROM sales GROUP BY ALL;
    CREATE ROLLUP monthly AS SELECT date_trunc('month', ts) AS month, count(*), sum(qty), max(qty)
      FROM sales GROUP BY ALL)"));
  client.Commit();
}

std::string SalesModel::Expected() const {
  std::vector<std::string> events;
  for (const Sale& sale : sales) {
    if (sale.hour >= events_from) events.push_back(Concat(sale.id, " ", sale.qty));
  }
  const auto day = [](const Sale& sale) { return HourText(sale.hour / 24 * 24); };
  std::string text = Concat(
      "position ", position, "\nevents from ", HourText(events_from), ": ", JoinRows(events),
      "\ndaily: ", TotalsBy(sales, 0, [&](const Sale& s) { return Concat(day(s), " ", s.shop); }),
      "\nmonthly: ", TotalsBy(sales, 0, [](const Sale&) { return HourText(0); }));
  if (has_note) text += Concat("\nnotes: ", events.size());
  if (!by_item_from) return text;
  return Concat(text, "\nby item: ", TotalsBy(sales, *by_item_from, [&](const Sale& sale) {
                  return Concat(day(sale), " i", sale.item);
                }));
}

std::string SalesModel::Actual(Engine& engine, const std::string& snapshot) {
  SqlClient client(engine, snapshot);
  const SnapshotPtr latest = snapshot.empty() ? engine.Latest() : engine.Latest()->At(snapshot);
  const std::string from =
      Datum::Timestamp(latest->GetTable("sales")->events.complete_from).ToString();
  std::string text =
      Concat("position ", latest->PositionOfSource("feed"), "\nevents from ", from, ": ",
             client.Do(Concat("SELECT id, qty FROM sales WHERE ts >= '", from, "'")),
             "\ndaily: ", client.Do("SELECT * FROM daily"),
             "\nmonthly: ", client.Do("SELECT * FROM monthly"));
  if (latest->GetTable("sales")->columns.back().name == "note") {
    text += "\nnotes: " +
            client.Do(Concat("SELECT count(*) FROM sales WHERE note = 7 AND ts >= '", from, "'"));
  }
  if (!latest->HasName("by_item")) return text;
  return Concat(text, "\nby item: ", client.Do("SELECT * FROM by_item"));
}

std::string SalesModel::ExpectedWithSnapshots() const {
  std::string text = Expected();
  for (const auto& [name, saved] : snapshots) text += Concat("\n", name, ": ", saved->Expected());
  return text;
}

std::string SalesModel::ActualWithSnapshots(Engine& engine) {
  std::string text = Actual(engine);
  for (const SnapshotPtr latest = engine.Latest(); const auto& [name, saved] : latest->named) {
    text += Concat("\n", name, ": ", Actual(engine, name));
  }
  return text;
}

std::string SalesModel::ExpectedRecent() const {
  std::vector<std::string> events;
  for (const Sale& sale : sales) {
    if (sale.hour >= kLatestBound) events.push_back(Concat(sale.id, " ", sale.qty));
  }
  return Concat(JoinRows(events), "\n",
                TotalsBy(sales, 0, [](const Sale&) { return HourText(0); }));
}

std::string SalesModel::ActualRecent(SqlClient& client) {
  return Concat(client.Do("SELECT id, qty FROM sales WHERE ts >= " + HourSql(kLatestBound)), "\n",
                client.Do("SELECT * FROM monthly"));
}

SalesChange SalesWorkload::Append(int rows) {
  std::vector<Sale> added;
  std::vector<std::string> values;
  for (int i = 0; i < rows; ++i) {
    // The first event is never deleted, so that a new rollup always lacks the time before the
    // events.
    const int hour = next_id_ == 0 ? 0 : Below(kSalesHours);
    const Sale& sale =
        added.emplace_back(Sale{next_id_++, hour, Below(4), Below(5), 1 + Below(50)});
    values.push_back(Concat("('", HourText(sale.hour), "', ", sale.id, ", ", sale.shop, ", 'i",
                            sale.item, "', ", sale.qty, ")"));
  }
  const bool has_position = Below(2) == 0;
  return {Concat("INSERT INTO sales (ts, id, shop, item, qty) VALUES ", Join(values, ", ")),
          has_position,
          [added, has_position](const SalesModel& /*seen*/, SalesModel& model) {
            model.sales.insert(model.sales.end(), added.begin(), added.end());
            model.position += has_position;
          },
          std::cmp_less(rows, kTinySizes.load_rows) ? kSmallAppend : kLoad};
}

SalesChange SalesWorkload::DeleteOrUpdate(const SalesModel& model) {
  const int kind = Below(5);
  // Where the events are gone, only whole days and shops can be told apart.
  const bool by_day = kind < 2;
  const int least = by_day ? model.by_item_from.has_value() * model.events_from : model.events_from;
  const int from = std::max(24, least + (by_day ? Below(12) * 24 : Below(kSalesHours)));
  const int to = from + (by_day ? (1 + Below(3)) * 24 : 1 + Below(100));
  const int value = Below(4);
  const std::array<std::string, 5> conditions = {"", Concat(" AND shop = ", value), "",
                                                 Concat(" AND item = 'i", value, "'"),
                                                 Concat(" AND id % 4 = ", value)};
  const auto picks = [=](const Sale& sale) {
    const std::array<int, 5> tested = {value, sale.shop, value, sale.item, sale.id % 4};
    return sale.hour >= from && sale.hour < to && tested[kind] == value;
  };
  const bool raise = !by_day && Below(2) == 0;
  return RemoveOrUpdate(
      Concat(raise ? "UPDATE sales SET qty = qty + 100" : "DELETE FROM sales",
             " WHERE ts >= ", HourSql(from), " AND ts < ", HourSql(to), conditions[kind]),
      picks, raise ? RaiseQty : nullptr);
}

SalesChange SalesWorkload::Correct(const SalesModel& model) {
  const int id = 1 + Below(next_id_);
  const int from = model.events_from;
  const bool raise = Below(2) == 0;
  return RemoveOrUpdate(
      Concat(raise ? "UPDATE sales SET qty = qty + 100" : "DELETE FROM sales", " WHERE id = ", id,
             " AND ts >= ", HourSql(from)),
      [=](const Sale& sale) { return sale.id == id && sale.hour >= from; },
      raise ? RaiseQty : nullptr);
}

// Every rollup can follow this, even where the events are gone.
SalesChange SalesWorkload::MoveShop() {
  const int shop = Below(4);
  const int from = Below(6) * 24;
  const int to = from + (1 + Below(3)) * 24;
  return RemoveOrUpdate(
      Concat("UPDATE sales SET shop = (shop + 1) % 4 WHERE shop = ", shop,
             " AND ts >= ", HourSql(from), " AND ts < ", HourSql(to)),
      [=](const Sale& sale) { return sale.shop == shop && sale.hour >= from && sale.hour < to; },
      [](Sale& sale) { sale.shop = (sale.shop + 1) % 4; });
}

SalesChange SalesWorkload::ToggleRollup(const SalesModel& model) {
  if (model.by_item_from) {
    return {.sql = "DROP ROLLUP by_item FORCE",
            .apply = [](const SalesModel&, SalesModel& after) { after.by_item_from.reset(); },
            .kind = kDefinition};
  }
  return {
      .sql = R"(CREATE ROLLUP by_item AS SELECT date_trunc('day', ts) AS day, item, count(*),
                    sum(qty), max(qty) FROM sales GROUP BY ALL)",
      .apply = [](const SalesModel&, SalesModel& after) { after.by_item_from = after.events_from; },
      .kind = kDefinition};
}

SalesChange SalesWorkload::ChangeColumn(const SalesModel& model) {
  const bool widens = Below(3) == 0;
  const bool has_note = widens == model.has_note;
  return {.sql = widens     ? "ALTER TABLE sales ALTER COLUMN shop TYPE BIGINT"
                 : has_note ? "ALTER TABLE sales ADD COLUMN note INTEGER DEFAULT 7"
                            : "ALTER TABLE sales DROP COLUMN note",
          .apply = [has_note](const SalesModel&, SalesModel& after) { after.has_note = has_note; },
          .kind = kDefinition};
}

SalesChange SalesWorkload::CreateSnapshot(const std::string& name) {
  return {.sql = "CREATE OR REPLACE SNAPSHOT " + name,
          .apply = [name](const SalesModel& seen, SalesModel& after) {
            auto saved = std::make_shared<SalesModel>(seen);
            saved->snapshots.clear();
            after.snapshots[name] = std::move(saved);
          }};
}

SalesChange SalesWorkload::DropSnapshot(const std::string& name) {
  return {.sql = "DROP SNAPSHOT " + name,
          .apply = [name](const SalesModel&, SalesModel& after) { after.snapshots.erase(name); }};
}

SalesChange SalesWorkload::Restore(const std::string& snapshot) const {
  const int retained_from = (now_ / 24 - kRetainedDays) * 24;
  const auto apply = [=](const SalesModel& seen, SalesModel& after) {
    SalesModel restored = *seen.snapshots.at(snapshot);
    restored.events_from = std::max(restored.events_from, retained_from);
    restored.position = seen.position;
    restored.snapshots = seen.snapshots;
    after = std::move(restored);
  };
  return {.sql = Concat("RESTORE TABLE sales FROM SNAPSHOT ", snapshot,
                        retained_from > 0 ? "; CHECKPOINT" : ""),
          .apply = apply,
          .kind = kRestore};
}

SalesChange SalesWorkload::UseSnapshot(const SalesModel& model) {
  const std::string name = Concat("s", Below(2));
  const int roll = model.snapshots.contains(name) ? Below(4) : 0;
  return roll == 0 ? CreateSnapshot(name) : roll == 1 ? DropSnapshot(name) : Restore(name);
}

SalesChange SalesWorkload::Next(const SalesModel& model, bool in_transaction) {
  const int roll = Below(in_transaction ? 27 : 34);
  if (roll < 10) return Append(1 + Below(12));
  if (roll < 13) return Append(45 + Below(20));
  if (roll < 18) return DeleteOrUpdate(model);
  if (roll < 21) return Correct(model);
  if (roll < 23) return MoveShop();
  if (roll < 25) return ToggleRollup(model);
  if (roll == 25) return ChangeColumn(model);
  const int from = std::min(model.events_from + 24, kLatestBound);
  const auto expire = [from](const SalesModel&, SalesModel& after) {
    after.events_from = std::max(after.events_from, from);
  };
  if (roll == 26) {
    return {Concat("ALTER TABLE sales DROP EVENTS BEFORE ", HourSql(from + 5)), false, expire,
            kExpiry};
  }
  if (roll == 27) {
    now_ = from + kRetainedDays * 24 + 7;
    return {"CHECKPOINT", false, expire, kExpiry};
  }
  return {roll < 31 ? "CHECKPOINT" : "COMPACT sales", false, [](const SalesModel&, SalesModel&) {}};
}

void SalesWorkload::Run(const SalesChange& change, const SalesModel& model, SqlClient& client) {
  if (!change.has_position) {
    client.Do(change.sql);
    return;
  }
  client.Begin();
  try {
    client.Do(change.sql);
  } catch (...) {
    client.Rollback();
    throw;
  }
  client.Commit({{"feed", model.position, model.position + 1}});
}

}  // namespace quern::internal
