#include "plan/layouts/refusal.h"

#include <algorithm>

#include "base/error.h"

namespace quern::internal {
namespace {

constexpr size_t kColumnsNamed = 10;

std::string KeptGrainText(const Rollup& rollup) {
  return Concat("keeps time only by buckets of ", Quoted(rollup.time->grain.ToString()));
}

// Continues a sentence that starts with the rollup's name.
struct ObstacleText {
  std::string operator()(const MissingKey& missing) const {
    return Concat("has no key ", SqlOf(*missing.column, question.table));
  }
  std::string operator()(const MissingState& missing) const {
    const std::string text = Concat("does not store ", SqlOf(missing.state, question.table));
    const auto is_time = [&](const ExprPtr& arg) { return GrainOf(*arg, question.table.time->id); };
    const bool of_time = rollup.time && std::ranges::any_of(missing.state.args, [&](auto& arg) {
                           return is_time(arg).has_value();
                         });
    return of_time ? Concat(text, ", and ", KeptGrainText(rollup)) : text;
  }
  std::string operator()(const CoarseTime& coarse) const {
    return Concat(KeptGrainText(rollup), ", too coarse for ",
                  SqlOf(*coarse.needed, question.table));
  }
  std::string operator()(const MissingEvents& missing) const {
    return Concat("has only the events where ", SqlOf(*missing.where, question.table));
  }
  std::string operator()(NeedsEvents /*needs*/) const {
    const std::vector<ExprPtr>& keys = question.reading.keys;
    std::vector<std::string> needed;
    for (const ExprPtr& key : std::span(keys).first(std::min(keys.size(), kColumnsNamed))) {
      needed.push_back(SqlOf(*key, question.table));
    }
    if (keys.size() > kColumnsNamed) needed.emplace_back("more");
    return Concat("holds groups, and the query needs ", Join(needed, ", "),
                  needed.empty() ? "" : " of ", "each event");
  }

  const Question& question;
  const Rollup& rollup;
};

std::string Shortfall(const Question& question, const RollupMatch& match, TimeSpan gap) {
  const Rollup& rollup = *match.rollup;
  std::string text = Concat("rollup ", Quoted(rollup.name), " ");
  if (match.obstacle) return text + std::visit(ObstacleText{question, rollup}, *match.obstacle);
  if (gap.from < rollup.layout.complete_from) {
    if (rollup.layout.complete_from == kEndOfTime) return text + "holds nothing";
    return Concat(text, "starts at ", TimeText(rollup.layout.complete_from));
  }
  std::vector<ExprPtr> where = Conjuncts(rollup.where);
  const TimeSpans held =
      TakeSpans(where, rollup.time ? std::optional(question.table.time->id) : std::nullopt);
  if (!rollup.time || Intersect(held, {gap}) != TimeSpans{gap}) {
    return text + ObstacleText{question, rollup}(MissingEvents{rollup.where});
  }
  return Concat(text, KeptGrainText(rollup), ", and the statement takes part of one (",
                SpansText({gap}), ")");
}

std::string LossText(const Table& table) {
  const int64_t bound = table.events.complete_from;
  if (bound == kEndOfTime) return Concat(Quoted(table.name), " keeps no events");
  return Concat("the events of ", Quoted(table.name), " before ", TimeText(bound), " are gone");
}

}  // namespace

void RefuseQuery(const Question& question, const LayoutChoice& choice, const PlanOptions& options) {
  const Table& table = question.table;
  const TimeSpan gap = choice.gaps.back();
  std::vector<std::string> reasons;
  for (const RollupMatch& match : choice.matches) {
    if (!match.rollup->automatic) reasons.push_back(Shortfall(question, match, gap));
  }
  if (reasons.empty()) reasons.push_back(Concat(Quoted(table.name), " has no rollup"));

  int64_t works_from = options.rollups_only ? kEndOfTime : table.events.complete_from;
  if (gap.to < question.spans.back().to) works_from = gap.to;
  Fail(ErrorCode::kNotAnswerable, options.rollups_only ? "rollups_only is set" : LossText(table),
       ", and no rollup can answer exactly: ", Join(reasons, "; "),
       works_from == kEndOfTime
           ? ". Starting the query at a later time would not help"
           : Concat(". The query would work from ", TimeText(works_from), " on"));
}

void RefuseChange(const Question& question, const RollupMatch& match, TimeSpan gap) {
  const int64_t bound = question.table.events.complete_from;
  const int64_t works_from = match.rollup->time ? match.rollup->time->grain.Ceil(bound) : bound;
  Fail(ErrorCode::kNotAnswerable, LossText(question.table),
       ", so only whole rows of its rollups can be removed there, but ",
       Shortfall(question, match, gap),
       works_from == kEndOfTime
           ? ""
           : Concat(". The statement would work from ", TimeText(works_from), " on"));
}

}  // namespace quern::internal
