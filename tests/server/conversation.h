// The server's side of a connection, run on bytes in memory. The tests and the fuzzer share it.
#pragma once

#include <string>
#include <string_view>

#include "quern/database.hpp"
#include "server/errors.h"
#include "server/login.h"
#include "server/session.h"

namespace quern::server {

// Gives a few bytes at a time, so that messages arrive in pieces.
class ScriptedTransport final : public UpgradableTransport {
 public:
  explicit ScriptedTransport(std::string_view input) : input_(input) {}

  size_t Read(char* out, size_t size) override {
    const size_t count = input_.copy(out, std::min<size_t>(size, 61));
    input_.remove_prefix(count);
    return count;
  }
  // A client that has had enough goes away.
  size_t Write(std::string_view bytes) override {
    output_ += bytes;
    return output_.size() < (1 << 20) ? bytes.size() : 0;
  }
  void StartTls(const TlsContext& /*context*/) override {}

  const std::string& output() const { return output_; }

 private:
  std::string_view input_;
  std::string output_;
};

// All that the server answers to `input`, while `talk` runs.
std::string AnswersTo(std::string_view input, const auto& talk) {
  ScriptedTransport transport(input);
  Watch watch(std::chrono::hours(1));
  Channel channel(transport, watch);
  try {
    try {
      talk(transport, channel, watch);
    } catch (const FatalError& error) {
      channel.Report("FATAL", error);
    }
    channel.Flush();
  } catch (const Disconnected&) {
    // The input has ended.
  }
  return transport.output();
}

inline std::string AnswersToLogin(std::string_view input, const LoginRules& rules) {
  return AnswersTo(input, [&](ScriptedTransport& transport, Channel& channel, Watch& /*watch*/) {
    LogIn(rules, transport, channel);
  });
}

// The client has logged in, and has a temporary table t.
inline std::string AnswersToSession(std::string_view input, Database& database) {
  const std::vector<std::string> options = {"pg_user=quern", "read_only=true", "file_access=false",
                                            "memory_limit=64MB", "timeout=1s"};
  return AnswersTo(input, [&](ScriptedTransport& /*transport*/, Channel& channel, Watch& watch) {
    Connection connection = database.Connect(options);
    connection.Query("CREATE TEMP TABLE t (n INTEGER, d DECIMAL(9,2), l TIMESTAMP[])");
    Session(std::move(connection), options, {}, channel, watch).Serve();
  });
}

// Whether the answers are whole messages, none of which reports a bug.
inline bool AreSound(std::string_view answers) {
  while (answers.starts_with('N') && (answers.size() == 1 || answers[1] != '\0')) {
    answers.remove_prefix(1);  // A refusal to encrypt.
  }
  try {
    for (FieldReader in(answers, FieldReader::Kind::kMessage); !in.at_end();) {
      const char type = in.Integer<char>();
      const std::string_view body = in.Bytes(in.Integer<uint32_t>() - 4);
      if (type == 'E' && body.find(std::string_view("\0CXX000\0", 8)) != body.npos) return false;
    }
    return true;
  } catch (const FatalError&) {
    return false;
  }
}

inline std::string Field(std::integral auto value) {
  std::string bytes;
  AppendInteger(value, bytes);
  return bytes;
}
inline std::string Field(std::string_view text) { return std::string(text) + '\0'; }
inline std::string Sized(const std::string& bytes, uint32_t extra = 0) {
  return Field(static_cast<uint32_t>(bytes.size()) + extra) + bytes;
}
inline std::string MessageOf(std::string_view type, const std::string& body = "") {
  return std::string(type) + Sized(body, 4);
}

inline std::string SampleLogin() {
  return MessageOf("", Field(80'877'103)) +
         MessageOf("", Field(3 << 16) + Field("user") + Field("quern") + Field("")) +
         MessageOf("p", Field("SCRAM-SHA-256") + Sized("n,,n=,r=abc")) +
         MessageOf("p", "c=biws,r=abc,p=AAAA");
}

// It has each kind of message, and no mistake.
inline std::string SampleSession() {
  const std::string none = Field(int16_t{0});
  const std::string binary = Field(int16_t{1}) + Field(int16_t{1});
  const std::string values =
      Field(int16_t{3}) + Sized(Field(7)) + Sized(Field(int64_t{1} << 48 | 2) + Field(int16_t{5})) +
      Sized(Field(1) + Field(0) + Field(1184) + Field(1) + Field(1) + Sized(Field(int64_t{-1})));
  const auto query = [](std::string_view sql) { return MessageOf("Q", Field(sql)); };
  return query("SET application_name TO E'a\\n'; BEGIN READ WRITE; SAVEPOINT \"s\" /* ; */") +
         MessageOf("P", Field("s") + Field("INSERT INTO t VALUES ($1, $2, $3)") + none) +
         MessageOf("D", "S" + Field("s")) +
         MessageOf("B", Field("") + Field("s") + binary + values + none) +
         MessageOf("E", Field("") + Field(0)) + MessageOf("S") + query("COPY t FROM STDIN BINARY") +
         MessageOf("d", Field("PGCOPY\n\377\r\n") + Field(int64_t{0}) + values) + MessageOf("c") +
         MessageOf("P", Field("") + Field("FROM t") + none) +
         MessageOf("B", Field("p") + Field("") + none + none + binary) +
         MessageOf("D", "P" + Field("p")) + MessageOf("E", Field("p") + Field(1)) + MessageOf("H") +
         MessageOf("C", "S" + Field("s")) + MessageOf("S") +
         query("FETCH 5 p; DECLARE c CURSOR FOR FROM t; COPY t (d) TO STDOUT (FORMAT csv); END") +
         MessageOf("X");
}

}  // namespace quern::server
