#include "session.h"

#include <algorithm>
#include <new>

#include "errors.h"
#include "text.h"

namespace quern::server {
namespace {

// Describe and Close are for a prepared statement or a portal.
struct NamedObject {
  explicit NamedObject(FieldReader& in) : kind(in.Integer<char>()), name(in.String()) {
    in.ExpectEnd();
    if (kind != 'S' && kind != 'P') in.Refuse("expected S for a statement or P for a portal");
  }

  char kind;
  std::string name;
};

Parameter DecodeParameter(Prepared& prepared, size_t index, Format format,
                          std::optional<std::string_view> bytes) {
  const bool needs_type = bytes && (format == Format::kBinary || NeedsType(*bytes));
  if (needs_type && prepared.parameter_oids[index] == kUnspecifiedOid && prepared.statement) {
    prepared.InferParameters();
  }
  const Oid oid = prepared.parameter_oids[index];
  try {
    if (!bytes || format == Format::kText) return ParameterOf(oid, bytes);
    return ParameterOf(oid, BinaryToText(oid, *bytes));
  } catch (const Error& error) {
    Fail(error.sqlstate(), "the parameter $" + std::to_string(index + 1) + ": " + error.what());
  }
}

// A client reads rows by the columns that it was told of, perhaps before a table was altered. Text
// stays readable under another type, but bytes do not.
void CheckColumnsAsDescribed(const Portal& portal) {
  const std::optional<std::vector<Oid>>& described = portal.prepared->described;
  const std::vector<Oid> oids = OidsOf(portal.rows->header());
  portal.formats.Check(oids.size());
  if (!described) return;
  bool agree = described->size() == oids.size();
  for (size_t c = 0; agree && c < oids.size(); ++c) {
    agree = portal.formats[c] == Format::kText || (*described)[c] == oids[c];
  }
  // Drivers know these words, and prepare the statement again.
  if (!agree) Fail(kFeatureNotSupported, "cached plan must not change result type");
}

}  // namespace

Session::Session(Connection connection, std::vector<std::string> options,
                 const std::map<std::string, std::string>& parameters, Channel& channel,
                 Watch& watch)
    : connection_(std::move(connection)),
      channel_(channel),
      watch_(watch),
      executor_(connection_, channel, std::move(options)) {
  executor_.settings().Start(parameters);
}

void Session::Serve() {
  SendReady();
  while (!watch_.is_stopping()) {
    Message message =
        channel_.Receive(kMaxMessageBytes, executor_.HoldsSnapshot() ? Channel::Wait::kUntilStalled
                                                                     : Channel::Wait::kForever);
    if (message.type == 'X') return;
    if (message.type == 'S') skips_to_sync_ = false;
    if (skips_to_sync_) continue;
    HandleOrReport(message);
    if (message.type == 'Q' || message.type == 'S' || message.type == 'F') {
      skips_to_sync_ = false;
      SendReady();
    }
  }
}

void Session::HandleOrReport(Message& message) {
  std::optional<Error> failure;
  try {
    const Watch::Working working(watch_, connection_);
    StartTimeout();
    Handle(message);
  } catch (const FatalError&) {
    throw;
  } catch (const Error& error) {
    failure = error;
  } catch (const std::bad_alloc&) {
    failure.emplace(ErrorCode::kLimit, "the server is out of memory", kOutOfMemory);
  }
  if (failure && !watch_.is_stopping()) {
    if (const auto offset = failure->offset()) failure->set_offset(statement_offset_ + *offset);
    channel_.Report("ERROR", *failure, whole_);
    executor_.Abort();
    skips_to_sync_ = true;
  }
  whole_ = {};
  prepared_ = nullptr;
  std::string().swap(text_);
}

void Session::Handle(Message& message) {
  FieldReader& in = message.fields;
  switch (message.type) {
    case 'Q':
      return Query(in);
    case 'P':
      return Parse(in);
    case 'B':
      return Bind(in);
    case 'D':
      return Describe(in);
    case 'E':
      return Execute(in);
    case 'C':
      return Close(in);
    case 'H':
      return channel_.Flush();
    case 'S':
      return executor_.Synchronize();
    case 'F':
      Fail(kFeatureNotSupported, "there is no FunctionCall message; use a query");
    case 'd':
    case 'c':
    case 'f':
      return;  // The rest of a COPY that has failed.
    default:
      in.Refuse("no message has the type " + std::to_string(static_cast<uint8_t>(message.type)));
  }
}

void Session::SendReady() {
  if (watch_.is_stopping()) return;
  executor_.settings().Report(channel_);
  channel_.Begin('Z').Integer(static_cast<char>(executor_.transaction().status())).End();
  channel_.Flush();
}

void Session::Query(FieldReader& in) {
  text_ = in.String();
  in.ExpectEnd();
  executor_.CloseStatement("");
  executor_.ClosePortal("");
  std::string_view rest = text_;
  do {
    const std::string_view sql = TakeStatement(rest);
    PointAt(text_, sql);
    const std::shared_ptr<Portal> portal = executor_.MakePortal(sql);
    executor_.Run(*portal, /*is_last=*/rest.empty());
    if (portal->rows != nullptr) SendDescription(portal->rows->header(), portal->formats, channel_);
    SendOutcome(*portal, UINT64_MAX);
    StartTimeout();
  } while (!rest.empty());
  executor_.Synchronize();
}

void Session::Parse(FieldReader& in) {
  const std::string name(in.String());
  const std::string_view text = in.String();
  std::vector<Oid> oids(in.Integer<uint16_t>());
  for (Oid& oid : oids) oid = in.Integer<Oid>();
  in.ExpectEnd();
  std::string_view rest = text;
  const std::string_view sql = TakeStatement(rest);
  if (!rest.empty()) Fail(kSyntaxError, "a prepared statement cannot hold several statements");
  PointAt(text, sql);
  executor_.Prepare(name, sql, std::move(oids));
  channel_.Begin('1').End();
}

void Session::Bind(FieldReader& in) {
  const std::string portal_name(in.String());
  const std::string statement_name(in.String());
  const Formats formats = Formats::Read(in);
  std::vector<std::optional<std::string_view>> values(in.Integer<uint16_t>());
  size_t bytes = 0;
  for (std::optional<std::string_view>& value : values) {
    value = in.NullableBytes();
    bytes += sizeof(Parameter) + value.value_or("").size();
  }
  Formats result_formats = Formats::Read(in);
  in.ExpectEnd();

  const std::shared_ptr<Prepared>& prepared = executor_.FindStatement(statement_name);
  PointAt(prepared);
  formats.Check(values.size());
  if (values.size() != prepared->parameter_oids.size()) {
    Fail(kProtocolViolation, "Bind has " + std::to_string(values.size()) + " values for " +
                                 std::to_string(prepared->parameter_oids.size()) + " parameters");
  }
  std::shared_ptr<Portal> portal = executor_.MakePortal(prepared, bytes);
  for (size_t i = 0; i < values.size(); ++i) {
    portal->parameters.push_back(DecodeParameter(*prepared, i, formats[i], values[i]));
  }
  portal->formats = std::move(result_formats);
  portal->is_bound = true;
  executor_.AddPortal(portal_name, std::move(portal));
  channel_.Begin('2').End();
}

void Session::Describe(FieldReader& in) {
  const NamedObject object(in);
  if (object.kind == 'S') {
    PointAt(executor_.FindStatement(object.name));
    return DescribeStatement(*prepared_);
  }
  const std::shared_ptr<Portal> portal = executor_.FindPortal(object.name);
  PointAt(portal->prepared);
  DescribePortal(*portal);
}

void Session::DescribeStatement(Prepared& prepared) {
  const std::optional<Result> header = executor_.Describe(prepared);
  channel_.Begin('t').Integer(static_cast<uint16_t>(prepared.parameter_oids.size()));
  for (const Oid oid : prepared.parameter_oids) {
    channel_.Integer(oid == kUnspecifiedOid ? kTextOid : oid);
  }
  channel_.End();
  SendColumns(header ? &*header : nullptr, prepared, {});
}

void Session::DescribePortal(Portal& portal) {
  Prepared& prepared = *portal.prepared;
  // Starting a query computes nothing yet, and gives the columns for these very parameters.
  if (IsQuery(prepared.command)) executor_.Run(portal, /*is_last=*/false);
  if (portal.has_run) {
    return SendColumns(portal.rows ? &portal.rows->header() : nullptr, prepared, portal.formats);
  }
  const std::optional<Result> header =
      ChangesRows(prepared.command) ? std::nullopt : executor_.Describe(prepared);
  SendColumns(header ? &*header : nullptr, prepared, portal.formats);
}

void Session::SendColumns(const Result* header, Prepared& prepared, const Formats& formats) {
  prepared.described = header != nullptr ? OidsOf(*header) : std::vector<Oid>();
  header != nullptr ? SendDescription(*header, formats, channel_) : channel_.Begin('n').End();
}

void Session::Execute(FieldReader& in) {
  const std::string name(in.String());
  const auto max_rows = in.Integer<int32_t>();
  in.ExpectEnd();
  const std::shared_ptr<Portal> portal = executor_.FindPortal(name);
  PointAt(portal->prepared);
  if (portal->has_run && portal->rows == nullptr) {
    Fail(kWrongState, "the portal " + Quoted(name) + " has already run");
  }
  executor_.Run(*portal, /*is_last=*/channel_.PeekType() == 'S');
  const std::optional<std::vector<Oid>>& described = portal->prepared->described;
  if (described && described->empty()) portal->rows = nullptr;  // It was told NoData.
  if (portal->rows != nullptr) CheckColumnsAsDescribed(*portal);
  SendOutcome(*portal, max_rows > 0 ? max_rows : UINT64_MAX);
}

void Session::Close(FieldReader& in) {
  const NamedObject object(in);
  object.kind == 'S' ? executor_.CloseStatement(object.name) : executor_.ClosePortal(object.name);
  channel_.Begin('3').End();
}

void Session::SendOutcome(Portal& portal, uint64_t max_rows) {
  if (portal.tag.empty()) return channel_.Begin('I').End();
  std::string tag = portal.tag;
  if (portal.rows != nullptr) {
    uint64_t sent = 0;
    for (; sent < max_rows && portal.rows_left > 0 && portal.rows->Next(); ++sent) {
      AppendRow(*portal.rows, portal.formats, channel_.Begin('D').buffer());
      channel_.End();
      --portal.rows_left;
    }
    if (sent == max_rows) return channel_.Begin('s').End();
    if (tag == "SELECT" || tag == "FETCH") tag.append(" ").append(std::to_string(sent));
  }
  channel_.Begin('C').String(tag).End();
}

void Session::PointAt(std::string_view whole, std::string_view statement) {
  whole_ = whole;
  statement_offset_ = statement.data() - whole.data();
}

void Session::PointAt(const std::shared_ptr<Prepared>& prepared) {
  prepared_ = prepared;
  PointAt(prepared->sql, prepared->sql);
}

}  // namespace quern::server
