// Runs examples/kafka.cc against librdkafka's mock cluster, which listens on 127.0.0.1.
#include <gtest/gtest.h>
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include <fstream>
#include <thread>

#include "kafka/commit_marker.h"
#include "quern/quern.hpp"
#include "support/child.h"
#include "support/scratch_folder.h"

namespace quern::testing {
namespace {

constexpr const char* kTopic = "views";
constexpr int kPartitions = 3;

class KafkaTest : public ::testing::Test {
 protected:
  KafkaTest() {
    rd_kafka_conf_t* conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "test.mock.num.brokers", "1", nullptr, 0);
    producer_ = rd_kafka_new(RD_KAFKA_PRODUCER, conf, nullptr, 0);
    rd_kafka_mock_cluster_t* cluster = rd_kafka_handle_mock_cluster(producer_);
    rd_kafka_mock_topic_create(cluster, kTopic, kPartitions, 1);
    brokers_ = rd_kafka_mock_cluster_bootstraps(cluster);
    topic_ = rd_kafka_topic_new(producer_, kTopic, nullptr);
  }
  ~KafkaTest() override {
    rd_kafka_topic_destroy(topic_);
    rd_kafka_destroy(producer_);
  }

  void Send(std::string message) {
    ASSERT_EQ(rd_kafka_produce(topic_, static_cast<int>(sent_ % kPartitions), RD_KAFKA_MSG_F_COPY,
                               message.data(), message.size(), nullptr, 0, nullptr),
              0);
  }

  // The nth event has n bytes.
  void SendEvents(int count) {
    for (int i = 0; i < count; ++i) Send("2026-01-01 10:00:00\t/home\t" + std::to_string(++sent_));
    ASSERT_EQ(rd_kafka_flush(producer_, 60'000), RD_KAFKA_RESP_ERR_NO_ERROR);
  }

  Child StartConsumer(const char* flag) {
    return Child([&] {
      execl(KAFKA_EXAMPLE, KAFKA_EXAMPLE, brokers_.c_str(), kTopic, "database", flag, nullptr);
      _exit(1);
    });
  }

  static Result Ask(const char* sql) {
    return Database("database", {"read_only=true", "threads=1"}).Connect().Query(sql);
  }

  // Gives up after a minute.
  static bool ComesToHold(int64_t events) {
    for (int tries = 0; tries < 3000; ++tries) {
      if (Ask("SELECT count(*) FROM views").Get<int64_t>(0, 0) == events) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    return false;
  }

  ScratchFolder folder_;
  rd_kafka_t* producer_;
  rd_kafka_topic_t* topic_;
  std::string brokers_;
  int64_t sent_ = 0;
};

TEST_F(KafkaTest, CountsEachMessageOnceThoughTheConsumerIsKilled) {
  const auto stored = [] { return Ask("SELECT count(*) FROM views").Get<int64_t>(0, 0); };
  SendEvents(30);
  Send("not a time\t/home\t1");
  ASSERT_TRUE(StartConsumer(nullptr).Succeeds());
  ASSERT_EQ(stored(), 30);

  for (int round = 0; round < 3; ++round) {
    Child consumer = StartConsumer("--follow");
    // Messages keep coming until one of its commits shows, so it dies with some in hand.
    for (const int64_t before = stored(); stored() == before;) {
      ASSERT_LT(sent_, 100'000) << "the consumer commits nothing";
      SendEvents(50);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    SendEvents(500);
    ASSERT_TRUE(consumer.Kill());
  }

  ASSERT_TRUE(StartConsumer(nullptr).Succeeds());
  EXPECT_EQ(stored(), sent_);
  EXPECT_EQ(Ask("SELECT count(DISTINCT bytes) FROM views").Get<int64_t>(0, 0), sent_);
  EXPECT_EQ(Ask("SELECT sum(bytes) FROM views_hourly").Get<int64_t>(0, 0), sent_ * (sent_ + 1) / 2);
}

TEST_F(KafkaTest, PositionsPassTransactionMarkers) {
  for (int run = 1; run <= 2; ++run) {
    SendEvents(kPartitions);
    SendCommitMarker(brokers_, kTopic, 0);
    ASSERT_TRUE(StartConsumer(nullptr).Succeeds());
    EXPECT_EQ(Ask("SELECT count(*) FROM views").Get<int64_t>(0, 0), sent_);
    const Result positions = Ask("SELECT position FROM quern_sources() ORDER BY source");
    EXPECT_EQ(positions.Get<int64_t>(0, 0), 2 * run);
    EXPECT_EQ(positions.Get<int64_t>(1, 0), run);
  }
}

TEST_F(KafkaTest, ReadsAPartitionThatIsAddedWhileItRuns) {
  std::ofstream("hidden").close();
  SendEvents(3 * kPartitions);
  ASSERT_TRUE(StartConsumer(nullptr).Succeeds());
  const Child consumer = StartConsumer("--follow");
  SendEvents(kPartitions);
  ASSERT_TRUE(ComesToHold(4 * (kPartitions - 1)));
  std::filesystem::remove("hidden");
  EXPECT_TRUE(ComesToHold(sent_));
}

}  // namespace
}  // namespace quern::testing
