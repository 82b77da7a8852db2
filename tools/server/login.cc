#include "login.h"

#include <utility>

#include "errors.h"
#include "text.h"

namespace quern::server {
namespace {

// These stand in the place of the protocol's version.
constexpr uint32_t kCancelRequest = 80'877'102;
constexpr uint32_t kSslRequest = 80'877'103;
constexpr uint32_t kGssEncryptionRequest = 80'877'104;

constexpr uint32_t kProtocolVersion = 3 << 16;

// The kinds of Authentication message.
constexpr int32_t kAuthenticationOk = 0;
constexpr int32_t kSasl = 10;
constexpr int32_t kSaslContinue = 11;
constexpr int32_t kSaslFinal = 12;

// Tells a client that asks for a later version, or for extensions, to do without them.
std::map<std::string, std::string> ReadParameters(uint32_t version, FieldReader& in,
                                                  Channel& channel) {
  if (version >> 16 != kProtocolVersion >> 16) {
    throw FatalError(kFeatureNotSupported, "the server speaks version 3 of PostgreSQL's protocol");
  }
  std::map<std::string, std::string> parameters;
  std::vector<std::string_view> extensions;
  for (std::string_view name = in.String(); !name.empty(); name = in.String()) {
    const std::string_view value = in.String();
    if (name.starts_with("_pq_.")) {
      extensions.push_back(name);
    } else {
      parameters[AsciiLower(name)] = value;
    }
  }
  in.ExpectEnd();
  if (version != kProtocolVersion || !extensions.empty()) {
    channel.Begin('v').Integer(kProtocolVersion).Integer(static_cast<int32_t>(extensions.size()));
    for (const std::string_view name : extensions) channel.String(name);
    channel.End();
  }
  return parameters;
}

FieldReader ReceiveSaslResponse(Channel& channel) {
  const Message message = channel.Receive(kMaxLoginMessageBytes);
  if (message.type == 'X') throw Disconnected();
  if (message.type != 'p') message.fields.Refuse("expected the answer to a request for a password");
  return message.fields;
}

bool ProvesPassword(ScramExchange exchange, Channel& channel) {
  channel.Begin('R').Integer(kSasl).String(exchange.Mechanisms()).End();
  FieldReader first = ReceiveSaslResponse(channel);
  const std::string_view mechanism = first.String();
  const std::string challenge = exchange.Challenge(mechanism, first.NullableBytes().value_or(""));
  first.ExpectEnd();
  channel.Begin('R').Integer(kSaslContinue).Bytes(challenge).End();

  const std::optional<std::string> signature = exchange.Verify(ReceiveSaslResponse(channel).Rest());
  if (!signature) return false;
  channel.Begin('R').Integer(kSaslFinal).Bytes(*signature).End();
  channel.Begin('R').Integer(kAuthenticationOk).End();
  return true;
}

}  // namespace

std::variant<LoggedIn, CancelKey> LogIn(const LoginRules& rules, UpgradableTransport& transport,
                                        Channel& channel) {
  FieldReader in = channel.ReceiveStartup();
  auto version = in.Integer<uint32_t>();
  bool has_tls = false;
  for (const uint32_t request : {kGssEncryptionRequest, kSslRequest, kGssEncryptionRequest}) {
    if (version != request) continue;
    in.ExpectEnd();
    const bool agrees = request == kSslRequest && rules.tls;
    // What came in the clear must not pass for what came under TLS.
    if (agrees && channel.PeekType()) in.Refuse("bytes follow the request for TLS");
    channel.SendByte(agrees ? 'S' : 'N');
    if (agrees) transport.StartTls(*rules.tls);
    has_tls |= agrees;
    in = channel.ReceiveStartup();
    version = in.Integer<uint32_t>();
  }
  // Most clients send this in the clear, whatever the connection that it is for.
  if (version == kCancelRequest) return CancelKey{in.Integer<uint32_t>(), in.Integer<uint32_t>()};
  if (rules.requires_tls && !has_tls) {
    throw FatalError(kInvalidAuthorization,
                     "this server requires TLS; connect with sslmode=verify-full");
  }

  std::map<std::string, std::string> parameters = ReadParameters(version, in, channel);
  const std::string name = parameters["user"];
  if (name.empty()) throw FatalError(kInvalidAuthorization, "the startup message names no user");
  User user = rules.users.Find(name);
  if (!ProvesPassword({user.verifier, has_tls ? rules.tls->certificate_hash() : std::nullopt},
                      channel)) {
    throw FatalError(kInvalidPassword, "password authentication failed for user " + Quoted(name));
  }
  return LoggedIn{name, std::move(user.options), std::move(parameters)};
}

}  // namespace quern::server
