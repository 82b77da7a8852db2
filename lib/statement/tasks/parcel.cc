#include "statement/tasks/parcel.h"

#include "base/error.h"
#include "log/generation.h"
#include "quern/database.hpp"

namespace quern::internal {
namespace {

std::string_view NameOfParcel(ParcelKind kind) {
  if (kind == ParcelKind::kTask) return "a task";
  return kind == ParcelKind::kPartial ? "a task's result" : "staged rows";
}

// Parcels hold tables in the stored format, which can change before the release's number does.
std::string ParcelVersion() { return Concat(Version(), " (format ", kFormatVersion, ")"); }

}  // namespace

ByteWriter BeginParcel(ParcelKind kind) {
  ByteWriter parcel;
  parcel.Fixed(kind);
  parcel.Text(ParcelVersion());
  return parcel;
}

std::string FinishParcel(ByteWriter parcel) {
  parcel.Fixed(Checksum(parcel.bytes()));
  return std::move(parcel.bytes());
}

ByteReader OpenParcel(std::string_view parcel, ParcelKind kind) {
  const std::string_view name = NameOfParcel(kind);
  const std::string_view body = parcel.substr(0, parcel.size() - sizeof(uint64_t));
  if (parcel.size() <= sizeof(uint64_t) || Checksum(body) != LoadUnaligned<uint64_t>(body.end())) {
    Fail(ErrorCode::kInvalid, "the bytes are not ", name, ", or were damaged on their way");
  }
  ByteReader in(body, name);
  if (const auto found = in.Fixed<ParcelKind>(); found != kind) {
    Fail(ErrorCode::kInvalid, "the bytes are ", NameOfParcel(found), ", not ", name);
  }
  if (const std::string_view version = in.Text(); version != ParcelVersion()) {
    Fail(ErrorCode::kInvalid, "Quern ", version, " made ", name, ", and this is Quern ",
         ParcelVersion(), "; use one version in all processes");
  }
  return in;
}

}  // namespace quern::internal
