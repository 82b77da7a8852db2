#include "javascript.h"

namespace quern::node {

void Check(quern_error* error) {
  if (error == nullptr) return;
  const std::unique_ptr<quern_error, void (*)(quern_error*)> owner(error, quern_error_free);
  throw Failure(quern_error_code(error), quern_error_message(error), quern_error_sqlstate(error),
                quern_error_offset(error));
}

void Check(napi_status status) {
  if (status == napi_ok) return;
  throw std::runtime_error("a call of Node-API failed with the status " + std::to_string(status));
}

napi_value JavaScript::String(std::string_view text) const {
  return Call(napi_create_string_utf8, text.empty() ? "" : text.data(), text.size());
}

napi_value JavaScript::Array(const std::vector<napi_value>& elements) const {
  napi_value array = Call(napi_create_array_with_length, elements.size());
  for (uint32_t i = 0; i < elements.size(); ++i) {
    Check(napi_set_element(env_, array, i, elements[i]));
  }
  return array;
}

napi_value JavaScript::Object(
    std::initializer_list<std::pair<const char*, napi_value>> members) const {
  napi_value object = Call(napi_create_object);
  for (const auto& [name, value] : members) {
    Check(napi_set_named_property(env_, object, name, value));
  }
  return object;
}

napi_value JavaScript::CurrentError() const {
  const auto describe = [&](const Failure& failure) {
    napi_value error = Call(napi_create_error, nullptr, String(failure.what()));
    Check(napi_set_named_property(env_, error, "code", Number(failure.code)));
    Check(napi_set_named_property(env_, error, "sqlstate", String(failure.sqlstate)));
    Check(napi_set_named_property(env_, error, "offset",
                                  Number(static_cast<double>(failure.offset))));
    return error;
  };
  if (Call<bool>(napi_is_exception_pending)) return Call(napi_get_and_clear_last_exception);
  try {
    throw;
  } catch (const Failure& failure) {
    return describe(failure);
  } catch (const std::bad_alloc&) {
    return describe({QUERN_LIMIT, "the process is out of memory", "53200"});
  } catch (const std::exception& error) {
    return describe({QUERN_INTERNAL, error.what(), "XX000"});
  }
}

int64_t JavaScript::ToInt64(napi_value bigint) const {
  int64_t value = 0;
  bool fits = false;
  Check(napi_get_value_bigint_int64(env_, bigint, &value, &fits));
  if (!fits) throw Failure(QUERN_DATA, "the integer does not fit 64 bits", "22003");
  return value;
}

std::string JavaScript::ToBytes(napi_value value) const {
  if (TypeOf(value) == napi_string) {
    std::string text(Call<size_t>(napi_get_value_string_utf8, value, nullptr, 0), '\0');
    Call<size_t>(napi_get_value_string_utf8, value, text.data(), text.size() + 1);
    return text;
  }
  void* data = nullptr;
  const auto size = Call<size_t>(napi_get_buffer_info, value, &data);
  return size == 0 ? std::string() : std::string(static_cast<const char*>(data), size);
}

std::vector<napi_value> JavaScript::Elements(napi_value array) const {
  std::vector<napi_value> elements(Call<uint32_t>(napi_get_array_length, array));
  for (uint32_t i = 0; i < elements.size(); ++i) elements[i] = Call(napi_get_element, array, i);
  return elements;
}

napi_value JavaScript::Wrap(std::shared_ptr<void> handle) const {
  if (handle == nullptr) return Null();
  const napi_finalize finalize = [](napi_env /*env*/, void* slot, void* /*hint*/) {
    delete static_cast<std::shared_ptr<void>*>(slot);
  };
  auto slot = std::make_unique<std::shared_ptr<void>>(std::move(handle));
  napi_value wrapped = Call(napi_create_external, slot.get(), finalize, nullptr);
  static_cast<void>(slot.release());
  return wrapped;
}

std::shared_ptr<void>& JavaScript::Slot(napi_value wrapped) const {
  return *static_cast<std::shared_ptr<void>*>(Call<void*>(napi_get_value_external, wrapped));
}

const std::shared_ptr<void>& JavaScript::Open(napi_value wrapped) const {
  const std::shared_ptr<void>& handle = Slot(wrapped);
  if (handle == nullptr) throw Failure(QUERN_INVALID, "the handle is closed", "08003");
  return handle;
}

}  // namespace quern::node
