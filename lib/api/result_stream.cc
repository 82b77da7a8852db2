#include "quern/result.hpp"
#include "statement/running_query.h"

namespace quern {

ResultStream::ResultStream(std::unique_ptr<internal::RunningQuery> query)
    : query_(std::move(query)) {}
ResultStream::ResultStream(ResultStream&& other) noexcept = default;
ResultStream& ResultStream::operator=(ResultStream&& other) noexcept = default;
ResultStream::~ResultStream() = default;

Result ResultStream::Header() const { return query_->Header(); }
std::optional<Result> ResultStream::Next() { return query_->Next(); }

}  // namespace quern
