#include "adbc/one_batch.h"

#include <cerrno>
#include <new>

namespace quern::internal::adbc {
namespace {

struct OneBatch {
  static OneBatch& Of(ArrowArrayStream* stream) {
    return *static_cast<OneBatch*>(stream->private_data);
  }

  static int GetSchema(ArrowArrayStream* stream, ArrowSchema* out) try {
    Of(stream).export_schema(out);
    return 0;
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  }
  static int GetNext(ArrowArrayStream* stream, ArrowArray* out) {
    Of(stream).batch.MoveTo(out);
    return 0;
  }
  static const char* GetLastError(ArrowArrayStream* /*stream*/) { return nullptr; }
  static void Release(ArrowArrayStream* stream) {
    delete &Of(stream);
    stream->release = nullptr;
  }

  std::function<void(ArrowSchema*)> export_schema;
  ArrowOwner<ArrowArray> batch;
};

}  // namespace

void StreamOfOneBatch(std::function<void(ArrowSchema*)> export_schema, ArrowOwner<ArrowArray> batch,
                      ArrowArrayStream* out) {
  *out = {OneBatch::GetSchema, OneBatch::GetNext, OneBatch::GetLastError, OneBatch::Release,
          new OneBatch{std::move(export_schema), std::move(batch)}};
}

}  // namespace quern::internal::adbc
