#include "plan/layouts/refusal.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/coverage.h"
#include "plan/advice/suggest_rollup.h"

namespace quern::internal {
namespace {

constexpr size_t kColumnsNamed = 10;

std::string KeptGrainText(const Rollup& rollup) {
  return Concat("keeps time only by buckets of ", Quoted(rollup.time->grain.ToString()));
}

// Continues a sentence that starts with the rollup's name.
struct MismatchText {
  std::string operator()(const MissingKey& missing) const {
    return Concat("has no key ", SqlOf(*missing.column, request.table));
  }
  std::string operator()(const MissingState& missing) const {
    const std::string text = Concat("does not store ", SqlOf(missing.state, request.table));
    const auto is_time = [&](const ExprPtr& arg) { return GrainOf(*arg, request.table.time->id); };
    const bool of_time = rollup.time && std::ranges::any_of(missing.state.args, [&](auto& arg) {
                           return is_time(arg).has_value();
                         });
    return of_time ? Concat(text, ", and ", KeptGrainText(rollup)) : text;
  }
  std::string operator()(const CoarseTime& coarse) const {
    return Concat(KeptGrainText(rollup), ", too coarse for ", SqlOf(*coarse.needed, request.table));
  }
  std::string operator()(const MissingEvents& missing) const {
    return Concat("has only the events where ", SqlOf(*missing.where, request.table));
  }
  std::string operator()(OtherElements /*other*/) const {
    std::vector<std::string> lists;
    for (const Rollup::Element& each : rollup.unnest) {
      const ExprPtr& list = each.list;
      lists.push_back(SqlOf(list->Calls("$json_entries") ? *list->args[0] : *list, request.table));
    }
    return Concat("groups the elements of ", Join(lists, " and "), ", which the query does not");
  }
  std::string operator()(LacksPolicy /*lacks*/) const { return "lacks what the policy reads"; }
  std::string operator()(NeedsEvents /*needs*/) const {
    const std::vector<ExprPtr>& keys = request.scan.keys;
    std::vector<std::string> needed;
    for (const ExprPtr& key : std::span(keys).first(std::min(keys.size(), kColumnsNamed))) {
      needed.push_back(SqlOf(*key, request.table));
    }
    if (keys.size() > kColumnsNamed) needed.emplace_back("more");
    return Concat("holds groups, and the query needs ", Join(needed, ", "),
                  needed.empty() ? "" : " of ", "each event");
  }

  const AggregateRequest& request;
  const Rollup& rollup;
};

// The last stretch of time that the layout does not cover, and that meets `gap`. Before its first
// hole a layout has only late events, so users are told that it starts where that hole ends.
std::optional<TimeSpan> LackedAround(const Layout& layout, TimeSpan gap) {
  const auto later = std::ranges::lower_bound(layout.holes, gap.to, {}, &TimeSpan::from);
  if (later != layout.holes.begin() && later[-1].to > gap.from) {
    return later - 1 == layout.holes.begin() ? TimeSpan{.to = later[-1].to} : later[-1];
  }
  if (gap.from < layout.complete_from) return TimeSpan{.to = layout.complete_from};
  return std::nullopt;
}

std::string RollupText(const Rollup& rollup) {
  return Concat(rollup.replaced ? "an earlier definition of " : "", "rollup ", Quoted(rollup.name));
}

// Why the rollup cannot serve the request in the time `gap`.
std::string Shortfall(const AggregateRequest& request, const RollupMatch& match, TimeSpan gap) {
  const Rollup& rollup = *match.rollup;
  std::string text = RollupText(rollup) + " ";
  if (match.mismatch) return text + std::visit(MismatchText{request, rollup}, *match.mismatch);
  if (const std::optional<TimeSpan> lacked = LackedAround(rollup.layout, gap)) {
    if (lacked->to == kEndOfTime) {
      const TimeSpans covered = CoveredTime(rollup.layout);
      return text + (covered.empty() ? "holds nothing" : "ends at " + TimeText(covered.back().to));
    }
    if (lacked->from == kStartOfTime) return Concat(text, "starts at ", TimeText(lacked->to));
    return Concat(text, "lacks the events ", SpansText({*lacked}));
  }
  std::vector<ExprPtr> where = Conjuncts(rollup.where);
  const TimeSpans held = TakeSpans(where, request.table.time);
  if (!rollup.time || Intersect(held, {gap}) != TimeSpans{gap}) {
    return text + MismatchText{request, rollup}(MissingEvents{rollup.where});
  }
  return Concat(text, KeptGrainText(rollup), ", and the statement takes part of one (",
                SpansText({gap}), ")");
}

std::string LossText(const Table& table, TimeSpan gap) {
  const TimeSpan lacked =
      LackedAround(table.events, gap).value_or(TimeSpan{.to = CompleteFrom(table.events)});
  if (lacked.to == kEndOfTime) return Concat(Quoted(table.name), " keeps no events");
  return Concat("the events of ", Quoted(table.name), " ", SpansText({lacked}), " are gone");
}

std::string RemedyText(const AggregateRequest& request) {
  if (!request.grouped) {
    const std::string name =
        SqlOf(*MakeConstant(Datum::Varchar(request.table.name)), request.table);
    return Concat(". kept_events(", name, ") reads the events that are left");
  }
  const std::optional<std::string> statement = SuggestRollup(request);
  return statement ? Concat(". To serve such queries from now on: ", *statement) : "";
}

}  // namespace

void RefuseQuery(const AggregateRequest& request, const LayoutChoice& choice,
                 const PlanOptions& options) {
  const Table& table = request.table;
  const TimeSpan gap = choice.gaps.back();
  std::vector<std::string> reasons;
  for (const RollupMatch& match : choice.matches) {
    if (!match.rollup->automatic) reasons.push_back(Shortfall(request, match, gap));
  }
  if (reasons.empty()) reasons.push_back(Concat(Quoted(table.name), " has no rollup"));

  int64_t works_from = options.rollups_only ? kEndOfTime : CompleteFrom(table.events);
  // The time that is suggested skips empty time after the gap, which one late event would spoil.
  const TimeSpans unserved = Unite(choice.gaps, choice.empty);
  const int64_t served_from = std::ranges::lower_bound(unserved, gap.to, {}, &TimeSpan::to)->to;
  if (served_from < request.spans.back().to) {
    works_from = served_from;
  } else if (works_from == kEndOfTime && gap.to < served_from) {
    works_from = gap.to;
  }
  // The reasons name rollups that may be hidden, and vary with the plan, and so with others' rows.
  const bool is_for_tenant = request.policy != nullptr;
  Fail(ErrorCode::kNotAnswerable,
       options.rollups_only ? "rollups_only is set" : LossText(table, gap),
       ", and no rollup can answer exactly", is_for_tenant ? "" : ": " + Join(reasons, "; "),
       works_from == kEndOfTime
           ? ". Starting the query at a later time would not help"
           : Concat(". The query would work from ", TimeText(works_from), " on"),
       is_for_tenant ? "" : RemedyText(request));
}

std::vector<std::string> WhyPassedOver(const AggregateRequest& request, const LayoutChoice& choice,
                                       const PlanOptions& options) {
  std::vector<std::string> lines;
  for (size_t i = 0; i < choice.matches.size(); ++i) {
    const RollupMatch& match = choice.matches[i];
    const Rollup& rollup = *match.rollup;
    const auto is_chosen = [i](const LayoutChoice::Piece& piece) { return piece.match == i; };
    if (std::ranges::any_of(choice.pieces, is_chosen)) continue;
    const bool could_serve =
        std::ranges::any_of(Intersect(match.spans, request.spans), [&](TimeSpan span) {
          return !rollup.time ||
                 rollup.time->grain.Ceil(span.from) < rollup.time->grain.Floor(span.to);
        });
    if (!could_serve) {
      lines.push_back("Passed over: " + Shortfall(request, match, request.spans.back()));
      continue;
    }
    lines.push_back(Concat("Passed over: ", RollupText(rollup), " could answer, but ",
                           !options.use_rollups                       ? "use_rollups is off"
                           : rollup.automatic && options.rollups_only ? "rollups_only is set"
                           : match.fallbacks > 0 ? "less directly than another layout"
                                                 : "has more rows to read than another layout"));
  }
  return lines;
}

void RefuseChange(const AggregateRequest& request, const RollupMatch& match, TimeSpan gap) {
  const int64_t bound = CompleteFrom(request.table.events);
  const int64_t works_from = match.rollup->time ? match.rollup->time->grain.Ceil(bound) : bound;
  Fail(ErrorCode::kNotAnswerable, LossText(request.table, gap),
       ", so only whole rows of its rollups can be removed there, but ",
       Shortfall(request, match, gap),
       works_from == kEndOfTime
           ? ""
           : Concat(". The statement would work from ", TimeText(works_from), " on"));
}

}  // namespace quern::internal
