// The conversation with a client that has logged in: simple and extended queries.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "channel.h"
#include "executor.h"

namespace quern::server {

class Session {
 public:
  // `options` are those that `connection` was opened with, and `parameters` are from the startup
  // message. Throws if one of those is wrong.
  Session(Connection connection, std::vector<std::string> options,
          const std::map<std::string, std::string>& parameters, Channel& channel, Watch& watch);

  // Returns when the client says goodbye, and otherwise throws Disconnected or FatalError.
  void Serve();

 private:
  // Reports any error but those two.
  void HandleOrReport(Message& message);
  void Handle(Message& message);
  void SendReady();
  void StartTimeout() { watch_.StartTimeout(executor_.settings().statement_timeout()); }

  void Query(FieldReader& in);
  void Parse(FieldReader& in);
  void Bind(FieldReader& in);
  void Describe(FieldReader& in);
  void Execute(FieldReader& in);
  void Close(FieldReader& in);

  void DescribeStatement(Prepared& prepared);
  void DescribePortal(Portal& portal);
  // A RowDescription, or NoData without a `header`.
  void SendColumns(const Result* header, Prepared& prepared, const Formats& formats);
  // Sends at most `max_rows`, and then CommandComplete or PortalSuspended.
  void SendOutcome(Portal& portal, uint64_t max_rows);
  // Says which text the offsets of errors are in: `statement`, which is a part of `whole`.
  void PointAt(std::string_view whole, std::string_view statement);
  void PointAt(const std::shared_ptr<Prepared>& prepared);

  Connection connection_;
  Channel& channel_;
  Watch& watch_;
  Executor executor_;
  bool skips_to_sync_ = false;          // After an error in an extended query.
  std::string text_;                    // Of a Query message, since COPY receives others meanwhile.
  std::shared_ptr<Prepared> prepared_;  // Keeps `whole_` alive, if that is its text.
  std::string_view whole_;
  size_t statement_offset_ = 0;
};

}  // namespace quern::server
