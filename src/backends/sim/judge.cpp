#include "backends/sim/judge.hpp"

#include <algorithm>
#include <utility>

namespace runnel::sim {
namespace {

constexpr std::size_t most_records_a_queue = 1024;

Party party_of(const Record& record) { return {*record.actor, !record.writes.empty()}; }

const ByteSet& bytes_of(const Record& record) { return record.writes.empty() ? record.reads : record.writes; }

bool same_line(const Actor& a, const Actor& b) {
  return a.label.where().line() == b.label.where().line() &&
         a.label.where().file_name() == b.label.where().file_name() && a.instruction == b.instruction;
}

/// The host's reads and its writes each have a line of their own.
std::vector<Record> records_of(const SharedActor& actor, Evidence& evidence) {
  evidence.reads.add(evidence.declared_reads);
  evidence.writes.add(evidence.declared_writes);
  if (actor->kind != Actor::Kind::host) return {{actor, std::move(evidence.reads), std::move(evidence.writes)}};
  const auto at = [&actor](const void* instruction) {
    auto located = std::make_shared<Actor>(*actor);
    located->instruction = instruction;
    return located;
  };
  return {{at(evidence.first_write), {}, std::move(evidence.writes)},
          {at(evidence.first_read), std::move(evidence.reads), {}}};
}

}  // namespace

void Judge::judge(const SharedActor& actor, Findings findings) const {
  for (auto& [region, evidence] : findings) {
    const ByteSet forbidden = evidence.writes.intersection(evidence.declared_reads).without(evidence.declared_writes);
    if (!forbidden.empty()) reporter_.report({Finding::write_to_read_only, *region, forbidden, {*actor, true}});

    for (Record& record : records_of(actor, evidence)) {
      check_bounds(*region, record);
      record.reads = record.reads.intersection(ByteSet(region->bounds()));
      record.writes = record.writes.intersection(ByteSet(region->bounds()));
      if (record.reads.empty() && record.writes.empty()) continue;
      if (region->release) check_release(*region, record);
      check_reach(*region, record);
      check_races(*region, record);
      keep(*region, std::move(record));
    }
  }
}

void Judge::check_bounds(const Region& region, const Record& record) const {
  // The C library's string functions read ahead within a page, so the host's reads count only on the guard pages.
  const bool reads_ahead = record.actor->kind == Actor::Kind::host || record.actor->kind == Actor::Kind::task;
  const Record outside{
      record.actor,
      record.reads.without(ByteSet(reads_ahead ? region.pages_touching(region.bounds()) : region.bounds())),
      record.writes.without(ByteSet(region.bounds()))};
  if (outside.reads.empty() && outside.writes.empty()) return;
  reporter_.report({Finding::out_of_bounds, region, bytes_of(outside), party_of(outside)});
}

void Judge::check_reach(const Region& region, const Record& record) const {
  const Actor& actor = *record.actor;
  if (region.space != Space::device || actor.device == region.device || actor.kind == Actor::Kind::transfer) return;
  const Finding finding = actor.device == on_host ? Finding::host_access : Finding::other_device_access;
  reporter_.report({finding, region, bytes_of(record), party_of(record)});
}

void Judge::check_release(Region& region, const Record& record) const {
  const Actor& release = *region.release;
  if (record.actor->came_before(release) && order_.precedes(record.actor->moment, release.moment)) return;
  if (region.awaited_tasks > 0 && record.actor->kind != Actor::Kind::host) return region.doubtful.push_back(record);
  const Finding finding = record.actor->came_before(release) ? Finding::race : Finding::use_after_release;
  reporter_.report({finding, region, bytes_of(record), party_of(record), Party{release, true}});
}

void Judge::note_awaited_task_done(Region& region) const {
  if (--region.awaited_tasks > 0) return;
  for (const Record& record : std::exchange(region.doubtful, {})) {
    if (!order_.is_common_knowledge(record.actor->moment.position)) check_release(region, record);
  }
}

void Judge::judge_release(Region& region) const {
  for (const auto& [queue, history] : region.histories) {
    for (const Record& record : history.records) check_release(region, record);
  }
}

void Judge::check_races(const Region& region, const Record& record) const {
  const Moment& moment = record.actor->moment;
  const Extent hull = record.hull();
  for (const auto& [queue, history] : region.histories) {
    if (queue == moment.position.queue || !history.hull.overlaps(hull)) continue;
    const std::deque<Record>& records = history.records;
    const auto unordered = std::ranges::partition_point(
        records, [&](const Record& old) { return order_.precedes(old.actor->moment, moment); });
    for (auto old = unordered; old != records.end() && !order_.precedes(moment, old->actor->moment); ++old) {
      old->actor->came_before(*record.actor) ? check_pair(region, *old, record) : check_pair(region, record, *old);
    }
  }
}

void Judge::check_pair(const Region& region, const Record& a, const Record& b) const {
  for (const auto& [a_writes, b_writes] : {std::pair{true, true}, {true, false}, {false, true}}) {
    const ByteSet common = (a_writes ? a.writes : a.reads).intersection(b_writes ? b.writes : b.reads);
    if (common.empty()) continue;
    reporter_.report({Finding::race, region, common, {*a.actor, a_writes}, Party{*b.actor, b_writes}});
    return;
  }
}

void Judge::keep(Region& region, Record record) const {
  auto& [hull, records] = region.histories[record.actor->moment.position.queue];
  hull = records.empty() ? record.hull() : hull.joined(record.hull());
  // The same access again races with all that the earlier one would, from now on.
  const auto recent = records.end() - std::min<std::ptrdiff_t>(std::ssize(records), 16);
  const auto same = std::find_if(recent, records.end(), [&record](const Record& old) {
    return same_line(*old.actor, *record.actor) && old.reads == record.reads && old.writes == record.writes;
  });
  if (same != records.end() && record.actor->moment.position.queue != 0) records.erase(same);
  while (!records.empty() &&
         (records.size() >= most_records_a_queue || order_.is_past(records.front().actor->moment))) {
    records.pop_front();
  }
  records.push_back(std::move(record));

  // Other queues' records are looked over whenever their number has doubled.
  if (region.histories.size() < region.prune_at) return;
  std::erase_if(region.histories,
                [this](const auto& each) { return order_.is_past(each.second.records.back().actor->moment); });
  region.prune_at = 2 * region.histories.size() + 8;
}

}  // namespace runnel::sim
