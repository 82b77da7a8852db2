#include "format/arrow/stream.h"
#include "format/file_test.h"

namespace quern::internal {
namespace {

// One batch with no dependency on Arrow: an empty union "u", and the integer "n" with the value 7.
struct UnionAndInteger {
  template <typename Struct>
  static void Release(Struct* self) {
    self->release = nullptr;
  }

  ArrowStream Open() {
    is_read = false;
    ArrowArrayStream stream{.release = Release, .private_data = this};
    stream.get_schema = [](ArrowArrayStream* self, ArrowSchema* out) {
      auto& source = *static_cast<UnionAndInteger*>(self->private_data);
      *out = {
          .format = "+s", .n_children = 2, .children = source.fields.data(), .release = Release};
      return 0;
    };
    stream.get_next = [](ArrowArrayStream* self, ArrowArray* out) {
      auto& source = *static_cast<UnionAndInteger*>(self->private_data);
      *out = {.length = 1,
              .n_buffers = 1,
              .n_children = 2,
              .buffers = source.buffers.data(),
              .children = source.columns.data()};
      if (!std::exchange(source.is_read, true)) out->release = Release;
      return 0;
    };
    return ArrowStream(&stream);
  }

  ArrowSchema union_field{.format = "+us:", .name = "u"};
  ArrowSchema integer_field{.format = "l", .name = "n"};
  std::array<ArrowSchema*, 2> fields = {&union_field, &integer_field};
  int64_t value = 7;
  std::array<const void*, 2> buffers = {nullptr, &value};
  ArrowArray union_column{.length = 1};
  ArrowArray integer_column{.length = 1, .n_buffers = 2, .buffers = buffers.data()};
  std::array<ArrowArray*, 2> columns = {&union_column, &integer_column};
  bool is_read = false;
};

using ArrowStreamTest = FileTest;

TEST_F(ArrowStreamTest, AColumnWithoutASqlTypeFailsOnlyWhenItIsRead) {
  UnionAndInteger source;
  EXPECT_EQ(Shown(Collect(*source.Open().Read({1}), context_)), "7;");
  const auto names_the_cause =
      ::testing::ThrowsMessage<Error>(HasSubstr(R"(the column "u" has the Arrow format "+us:")"));
  EXPECT_THAT([&] { Collect(*source.Open().Read({1, 0}), context_); }, names_the_cause);
  EXPECT_THAT([&] { source.Open().Convert(0, {"u", TypeId::kVarchar}); }, names_the_cause);
}

}  // namespace
}  // namespace quern::internal
