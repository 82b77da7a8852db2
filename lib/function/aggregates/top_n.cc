// The aggregates that give several extremes: max(x, n), arg_max(x, key, n) and their opposites.
#include <algorithm>

#include "base/error.h"
#include "column/list.h"
#include "function/aggregates/objects.h"

namespace quern::internal {
namespace {

constexpr int64_t kMostExtremes = 1'000'000;

// Each pair is a key and then a value, encoded as in a list, so the bytes order as the pairs do. A
// stored state is a BLOB[] of them, the best first.
class BestPairs {
 public:
  BestPairs(size_t limit, bool greatest) : limit_(limit), is_better_{greatest} {}

  void Offer(std::string_view pair) {
    if (heap_.size() == limit_) {
      if (!is_better_(pair, heap_.front())) return;
      std::ranges::pop_heap(heap_, is_better_);
      pair_bytes_ -= heap_.back().size();
      heap_.pop_back();
    }
    pair_bytes_ += pair.size();
    heap_.emplace_back(pair);
    std::ranges::push_heap(heap_, is_better_);
  }

  void Merge(std::string_view state) {
    for (ListReader each(state, TypeId::kBlob); each.Next();) {
      if (each.is_null()) Fail(ErrorCode::kCorrupt, "a stored list of extremes is damaged");
      Offer(each.Get<std::string_view>());
    }
  }

  void Write(ByteWriter& out) const {
    std::vector<std::string_view> pairs(heap_.begin(), heap_.end());
    std::ranges::sort(pairs, is_better_);
    ListWriter list;
    for (const std::string_view pair : pairs) list.Add(pair);
    out.Raw(list.bytes());
  }

  bool empty() const { return heap_.empty(); }
  size_t Bytes() const { return heap_.capacity() * sizeof(std::string) + pair_bytes_; }

 private:
  struct IsBetter {
    bool operator()(std::string_view a, std::string_view b) const {
      return greatest ? a > b : a < b;
    }
    bool greatest;
  };

  size_t limit_;
  IsBetter is_better_;
  std::vector<std::string> heap_;  // The worst is at the front.
  size_t pair_bytes_ = 0;
};

class BestPairAccumulator final : public ObjectAccumulator<BestPairs> {
 public:
  BestPairAccumulator(size_t limit, bool greatest)
      : ObjectAccumulator(Type::List(TypeId::kBlob), [=] { return BestPairs(limit, greatest); }) {}

  void Update(Groups groups, std::span<const Vector> args) override {
    ListWriter pair;
    for (size_t row = 0; row < groups.rows; ++row) {
      pair.Clear();
      pair.AddRow(args[1], row);
      pair.AddRow(args[0], row);
      Change(groups[row], [&](BestPairs& best) { best.Offer(pair.bytes()); });
    }
  }
};

template <bool kGreatest>
StateKind FitBestPairs(std::span<const Type> /*args*/, std::span<const Datum> options) {
  const bool has_count =
      options.size() == 1 && options[0].type() == TypeId::kBigInt && !options[0].is_null();
  const int64_t limit = has_count ? options[0].as<int64_t>() : 0;
  if (limit < 1 || limit > kMostExtremes) {
    Fail(ErrorCode::kInvalid, "an aggregate gives from 1 to ", kMostExtremes, " extremes, not ",
         limit);
  }
  return {Type::List(TypeId::kBlob), [limit](const Context&) {
            return std::make_unique<BestPairAccumulator>(limit, kGreatest);
          }};
}

// The arguments are the value, the key unless that is the value too, and the count.
template <bool kGreatest>
ExprPtr BindExtremes(const AggregateBinder& call) {
  const ExprPtr& value = call.arg(0);
  const ExprPtr& key = call.arg(call.size() - 2);
  const ExprPtr state = call.Need(kGreatest ? "arg_max_n" : "arg_min_n", {value, key},
                                  {call.Option(call.size() - 1, TypeId::kBigInt)});
  return MakeCall("$values_of_pairs", {state, MakeConstant(Datum::Null(value->type)),
                                       MakeConstant(Datum::Null(key->type))});
}

}  // namespace

AggregateFamily TopNAggregates() {
  static constexpr StateEntry kStates[] = {
      {"arg_min_n", 2, 2, FitBestPairs<false>},
      {"arg_max_n", 2, 2, FitBestPairs<true>},
  };
  static constexpr AggregateEntry kAggregates[] = {
      {"min", 2, 2, BindExtremes<false>},     {"max", 2, 2, BindExtremes<true>},
      {"arg_min", 3, 3, BindExtremes<false>}, {"arg_max", 3, 3, BindExtremes<true>},
      {"argmin", 3, 3, BindExtremes<false>},  {"argmax", 3, 3, BindExtremes<true>},
      {"min_by", 3, 3, BindExtremes<false>},  {"max_by", 3, 3, BindExtremes<true>},
  };
  return {kStates, kAggregates};
}

}  // namespace quern::internal
