// What can be tested without a socket. Real clients are in tests/python/server and tests/clients.
#include "server/server.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "server/conversation.h"
#include "server/socket.h"

namespace quern::server {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

TEST(ServerTest, OnlyLoopbackGoesWithoutTls) {
  for (const char* address : {"127.0.0.1:1", "127.8.9.10:1", "[::1]:1"}) {
    EXPECT_TRUE(Address::Resolve(address).is_loopback()) << address;
  }
  // The database is opened before any socket is.
  const auto open = []() -> Database { throw std::logic_error("it went on"); };
  for (const char* address : {"0.0.0.0:1", "[::]:1", "128.0.0.1:1"}) {
    const Options options = {.listen = address, .password = "secret"};
    EXPECT_THAT([&] { Serve(options, open); }, ThrowsMessage<Error>(HasSubstr("needs TLS")));
  }
}

TEST(ServerTest, NoPasswordIsAskedForInTheClearWhereTlsIsRequired) {
  const std::string answers = AnswersToLogin(SampleLogin(), {.requires_tls = true});
  EXPECT_THAT(answers, HasSubstr("requires TLS"));
  EXPECT_THAT(answers, Not(HasSubstr("SCRAM")));
  EXPECT_THAT(AnswersToLogin(SampleLogin(), {.requires_tls = false}), HasSubstr("SCRAM"));
}

TEST(ServerTest, AnOfferOfChannelBindingCannotBeRemoved) {
  const Verifier verifier = Verifier::OfPassword("secret");
  EXPECT_THROW(ScramExchange(verifier, "hash").Challenge("SCRAM-SHA-256", "y,,n=,r=a"), FatalError);
  EXPECT_THAT(ScramExchange(verifier, std::nullopt).Challenge("SCRAM-SHA-256", "y,,n=,r=a"),
              HasSubstr(",i=4096"));
}

TEST(ServerTest, TheSampleSessionHasNoMistake) {
  Database database;
  const std::string answers = AnswersToSession(SampleSession(), database);
  EXPECT_THAT(answers, Not(HasSubstr("ERROR")));
  EXPECT_THAT(answers, HasSubstr("5.00\n"));
  EXPECT_THAT(answers, HasSubstr("COMMIT"));
}

TEST(ServerTest, DamagedInputGetsSoundAnswers) {
  Database database(":memory:", {"threads=1"});
  const LoginRules rules = {.requires_tls = false};
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const auto damaged = [&](std::string bytes) {
      bytes[random() % bytes.size()] = static_cast<char>(seed % 2 == 0 ? random() : random() % 4);
      return bytes;
    };
    EXPECT_TRUE(AreSound(AnswersToLogin(damaged(SampleLogin()), rules))) << seed;
    EXPECT_TRUE(AreSound(AnswersToSession(damaged(SampleSession()), database))) << seed;
  }
}

}  // namespace
}  // namespace quern::server
