// Feeds a table from a Kafka topic, so that every message counts once however often this is killed.
//
//   kafka BROKERS TOPIC DATABASE [--follow]
//
// A message is three values between tabs: a time, a page and a number of bytes. The offsets are
// committed in Quern, together with the rows, and Kafka's own offset store is not used. Without
// --follow it stops at the end of the topic.
#include <librdkafka/rdkafkacpp.h>

#include <chrono>
#include <iostream>
#include <map>
#include <memory>
#include <quern/quern.hpp>
#include <utility>
#include <vector>

namespace {

constexpr int kWaitMillis = 10'000;
constexpr int kPollMillis = 50;
constexpr std::chrono::milliseconds kCommitEvery(200);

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
      {"bootstrap.servers", brokers},  {"group.id", "quern"},
      {"enable.auto.commit", "false"}, {"enable.partition.eof", "true"},
      {"auto.offset.reset", "error"},  // Messages that expired unread must not go unnoticed.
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

// Starts each partition of the topic where the database says that it stands.
Partitions Resume(RdKafka::KafkaConsumer& consumer, const std::string& topic,
                  quern::Connection& connection) {
  RdKafka::Metadata* metadata = nullptr;
  Check(consumer.metadata(true, nullptr, &metadata, kWaitMillis));
  const std::unique_ptr<RdKafka::Metadata> metadata_owner(metadata);

  Partitions partitions;
  std::vector<RdKafka::TopicPartition*> starts;
  for (const RdKafka::TopicMetadata* known : *metadata->topics()) {
    if (known->topic() != topic) continue;
    for (const RdKafka::PartitionMetadata* part : *known->partitions()) {
      const std::string source = topic + "/" + std::to_string(part->id());
      const quern::Result stored =
          connection.Query("SELECT position FROM quern_sources() WHERE source = ?", {source});
      const int64_t next = stored.row_count() > 0 ? stored.Get<int64_t>(0, 0) : 0;
      partitions[part->id()] = {source, next, next};
      starts.push_back(RdKafka::TopicPartition::create(
          topic, part->id(), next > 0 ? next : RdKafka::Topic::OFFSET_BEGINNING));
    }
  }
  if (starts.empty()) throw std::runtime_error("Kafka has no topic " + topic);
  const RdKafka::ErrorCode assigned = consumer.assign(starts);
  RdKafka::TopicPartition::destroy(starts);
  Check(assigned);
  return partitions;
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
  if (!positions.empty()) appender.Commit(positions);
}

void Consume(RdKafka::KafkaConsumer& consumer, Partitions partitions, quern::Appender appender,
             bool follow) {
  size_t unfinished = partitions.size();
  auto last_commit = std::chrono::steady_clock::now();
  while (follow || unfinished > 0) {
    const std::unique_ptr<RdKafka::Message> message(consumer.consume(kPollMillis));
    if (message->err() == RdKafka::ERR__PARTITION_EOF) {
      if (!std::exchange(partitions.at(message->partition()).at_end, true)) --unfinished;
    } else if (message->err() != RdKafka::ERR__TIMED_OUT) {
      Check(message->err());
      Partition& partition = partitions.at(message->partition());
      Append(*message, partition, appender);
      partition.read = message->offset() + 1;
    }
    if (const auto now = std::chrono::steady_clock::now(); now - last_commit >= kCommitEvery) {
      Commit(partitions, appender);
      last_commit = now;
    }
  }
  Commit(partitions, appender);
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
  Consume(*consumer, Resume(*consumer, argv[2], connection), connection.OpenAppender("views"),
          follow);
  Check(consumer->close());
  database.Close();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
