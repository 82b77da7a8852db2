// Node-API with exceptions in place of statuses, and Quern's handles as JavaScript values.
#pragma once

#include <node_api.h>
#include <quern/quern.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace quern::node {

// A quern_error, on its way to becoming a JavaScript error.
struct Failure : std::runtime_error {
  Failure(quern_code code, const char* message, const char* sqlstate, int64_t offset = -1)
      : std::runtime_error(message), code(code), sqlstate(sqlstate), offset(offset) {}

  quern_code code;
  const char* sqlstate;
  int64_t offset;
};

// Throws the error, if there is one, and frees it.
void Check(quern_error* error);
void Check(napi_status status);

// Calls a function of the C API whose last argument receives a new handle, and owns that.
template <typename Handle, typename Make, typename... Arguments>
std::shared_ptr<Handle> MakeOwned(void (*free)(Handle*), Make make, Arguments... arguments) {
  Handle* handle = nullptr;
  Check(make(arguments..., &handle));
  return handle == nullptr ? nullptr : std::shared_ptr<Handle>(handle, free);
}

// One JavaScript environment: the main thread's, or a worker's. Use it only on that thread.
class JavaScript {
 public:
  explicit JavaScript(napi_env env) : env_(env) {}

  napi_env env() const { return env_; }

  // Calls a function of Node-API whose last argument receives a T, and returns that.
  template <typename T = napi_value, typename Function, typename... Arguments>
  T Call(Function function, Arguments... arguments) const {
    T out{};
    Check(function(env_, arguments..., &out));
    return out;
  }

  napi_value Null() const { return Call(napi_get_null); }
  napi_value Boolean(bool value) const { return Call(napi_get_boolean, value); }
  napi_value Number(double value) const { return Call(napi_create_double, value); }
  napi_value String(std::string_view text) const;
  napi_value Array(const std::vector<napi_value>& elements) const;
  napi_value Object(std::initializer_list<std::pair<const char*, napi_value>> members) const;
  // What is being handled, as an Error with the numeric `code`, the `sqlstate` and the `offset`.
  napi_value CurrentError() const;

  napi_valuetype TypeOf(napi_value value) const { return Call<napi_valuetype>(napi_typeof, value); }
  uint32_t ToIndex(napi_value number) const {
    return Call<uint32_t>(napi_get_value_uint32, number);
  }
  int64_t ToInt64(napi_value bigint) const;
  // Of a string or a Uint8Array.
  std::string ToBytes(napi_value value) const;
  std::vector<napi_value> Elements(napi_value array) const;

  // The value holds one reference to the handle, until it is collected or Take is called. Work on
  // another thread holds its own, so no handle is freed while it is in use.
  napi_value Wrap(std::shared_ptr<void> handle) const;
  template <typename Handle>
  std::shared_ptr<Handle> Unwrap(napi_value wrapped) const {
    return std::static_pointer_cast<Handle>(Open(wrapped));
  }
  // Null if it has been taken before.
  std::shared_ptr<void> Take(napi_value wrapped) const { return std::move(Slot(wrapped)); }

 private:
  std::shared_ptr<void>& Slot(napi_value wrapped) const;
  const std::shared_ptr<void>& Open(napi_value wrapped) const;

  napi_env env_;
};

}  // namespace quern::node
