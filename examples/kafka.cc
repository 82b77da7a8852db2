// Feeds a table from a Kafka topic, so that every message counts once however often this is killed.
//
//   kafka BROKERS TOPIC DATABASE [--follow]
//
// A message is three values between tabs: a time, a page and a number of bytes. The offsets are
// committed in Quern, together with the rows, and Kafka's own offset store is not used. Without
// --follow it stops at the end of the topic. Partitions that are added meanwhile are read too.
#include <librdkafka/rdkafkacpp.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>
#include <memory>
#include <quern/quern.hpp>
#include <vector>

namespace {

constexpr int kWaitMillis = 10'000;
constexpr int kPollMillis = 50;
constexpr std::chrono::milliseconds kCommitEvery(200);
constexpr std::chrono::seconds kLookForPartitionsEvery(1);

struct Partition {
  std::string source;
  int64_t committed = 0;  // Both are the offset of the next message.
  int64_t read = 0;
  bool at_end = false;
};
using Partitions = std::map<int32_t, Partition>;

void Check(RdKafka::ErrorCode code) {
  if (code != RdKafka::ERR_NO_ERROR) throw std::runtime_error("Kafka: " + RdKafka::err2str(code));
}

std::unique_ptr<RdKafka::KafkaConsumer> MakeConsumer(const std::string& brokers) {
  const std::map<std::string, std::string> settings = {
      {"bootstrap.servers", brokers},        {"group.id", "quern"},
      {"enable.auto.commit", "false"},       {"enable.partition.eof", "true"},
      {"auto.offset.reset", "error"},         // Messages that expired unread must not go unnoticed.
      {"isolation.level", "read_committed"},  // Leave out the messages of aborted transactions.
  };
  const std::unique_ptr<RdKafka::Conf> conf(RdKafka::Conf::create(RdKafka::Conf::CONF_GLOBAL));
  std::string problem;
  for (const auto& [key, value] : settings) {
    if (conf->set(key, value, problem) != RdKafka::Conf::CONF_OK) throw std::runtime_error(problem);
  }
  std::unique_ptr<RdKafka::KafkaConsumer> consumer(
      RdKafka::KafkaConsumer::create(conf.get(), problem));
  if (consumer == nullptr) throw std::runtime_error(problem);
  return consumer;
}

// Starts each partition that is not being read yet, where the database says that it stands. Kafka
// tells of new partitions only those consumers that leave their offsets to it, so this must ask.
RdKafka::ErrorCode AddPartitions(RdKafka::KafkaConsumer& consumer, const RdKafka::Topic& topic,
                                 quern::Connection& connection, Partitions& partitions) {
  RdKafka::Metadata* metadata = nullptr;
  const RdKafka::ErrorCode asked = consumer.metadata(false, &topic, &metadata, kWaitMillis);
  if (asked != RdKafka::ERR_NO_ERROR) return asked;
  const std::unique_ptr<RdKafka::Metadata> metadata_owner(metadata);
  const RdKafka::TopicMetadata& known = *metadata->topics()->at(0);

  std::vector<RdKafka::TopicPartition*> starts;
  for (const RdKafka::PartitionMetadata* part : *known.partitions()) {
    if (partitions.contains(part->id())) continue;
    const std::string source = topic.name() + "/" + std::to_string(part->id());
    const quern::Result stored =
        connection.Query("SELECT position FROM quern_sources() WHERE source = ?", {source});
    const int64_t next = stored.row_count() > 0 ? stored.Get<int64_t>(0, 0) : 0;
    partitions[part->id()] = {source, next, next};
    starts.push_back(RdKafka::TopicPartition::create(
        topic.name(), part->id(), next > 0 ? next : RdKafka::Topic::OFFSET_BEGINNING));
  }
  if (starts.empty()) return known.err();
  const std::unique_ptr<RdKafka::Error> failure(consumer.incremental_assign(starts));
  RdKafka::TopicPartition::destroy(starts);
  if (failure != nullptr) throw std::runtime_error("Kafka: " + failure->str());
  return known.err();
}

// A bad message would stop its partition for good, so it is reported and passed over.
void Append(const RdKafka::Message& message, const Partition& from, quern::Appender& appender) {
  std::string_view rest(static_cast<const char*>(message.payload()), message.len());
  std::vector<quern::Value> row;
  for (size_t tab = rest.find('\t'); tab != std::string_view::npos; tab = rest.find('\t')) {
    row.emplace_back(rest.substr(0, tab));
    rest.remove_prefix(tab + 1);
  }
  row.emplace_back(rest);
  try {
    appender.AppendRow(row);
  } catch (const quern::Error& error) {
    if (error.code() != quern::ErrorCode::kData && error.code() != quern::ErrorCode::kInvalid)
      throw;
    std::cerr << "skipped " << from.source << " at " << message.offset() << ": " << error.what()
              << '\n';
  }
}

void Commit(Partitions& partitions, quern::Appender& appender) {
  std::vector<quern::SourcePosition> positions;
  for (auto& [id, partition] : partitions) {
    if (partition.read == partition.committed) continue;
    positions.push_back({partition.source, partition.read, partition.committed});
    partition.committed = partition.read;
  }
  if (positions.empty()) return;
  const quern::CommitReport report = appender.Commit(positions);
  if (report.expired > 0) std::cerr << report.expired << " messages were past every retention\n";
}

void Poll(RdKafka::KafkaConsumer& consumer, Partitions& partitions, quern::Appender& appender) {
  const std::unique_ptr<RdKafka::Message> message(consumer.consume(kPollMillis));
  if (message->err() == RdKafka::ERR__TIMED_OUT) return;
  if (message->err() != RdKafka::ERR__PARTITION_EOF) Check(message->err());
  Partition& partition = partitions.at(message->partition());
  if (message->err() == RdKafka::ERR__PARTITION_EOF) {
    // Transaction markers and aborted messages take offsets, but are never delivered. A position
    // that stayed before them would be out of range once Kafka's retention had removed them.
    partition.read = std::max(partition.read, message->offset());
    partition.at_end = true;
  } else {
    Append(*message, partition, appender);
    partition.read = message->offset() + 1;
  }
}

void Consume(RdKafka::KafkaConsumer& consumer, const std::string& topic_name,
             quern::Connection& connection, bool follow) {
  std::string problem;
  const std::unique_ptr<RdKafka::Topic> topic(
      RdKafka::Topic::create(&consumer, topic_name, nullptr, problem));
  if (topic == nullptr) throw std::runtime_error(problem);
  Partitions partitions;
  const auto add_partitions = [&] {
    return AddPartitions(consumer, *topic, connection, partitions);
  };
  const auto is_done = [&] {
    return !follow &&
           std::ranges::all_of(partitions, [](auto& each) { return each.second.at_end; });
  };
  Check(add_partitions());

  quern::Appender appender = connection.OpenAppender("views");
  auto last_commit = std::chrono::steady_clock::now();
  auto last_look = last_commit;
  while (!is_done()) {
    Poll(consumer, partitions, appender);
    const auto now = std::chrono::steady_clock::now();
    if (is_done() || now - last_commit >= kCommitEvery) {
      Commit(partitions, appender);
      last_commit = now;
    }
    if (is_done()) {
      Check(add_partitions());
    } else if (now - last_look >= kLookForPartitionsEvery) {
      add_partitions();  // If the brokers are away, the next look finds what this one missed.
      last_look = std::chrono::steady_clock::now();
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const bool follow = argc == 5 && std::string_view(argv[4]) == "--follow";
  if (argc != 4 && !follow)
    throw std::runtime_error("usage: kafka BROKERS TOPIC DATABASE [--follow]");

  quern::Database database(argv[3]);
  quern::Connection connection = database.Connect();
  connection.Query(R"(
    CREATE TABLE IF NOT EXISTS views (ts TIMESTAMP NOT NULL, page VARCHAR, bytes BIGINT)
      PARTITION BY day(ts);
    CREATE ROLLUP IF NOT EXISTS views_hourly AS
      SELECT date_trunc('hour', ts) AS hour, page, sum(bytes) AS bytes FROM views GROUP BY ALL)");

  const auto consumer = MakeConsumer(argv[1]);
  Consume(*consumer, argv[2], connection, follow);
  Check(consumer->close());
  database.Close();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
