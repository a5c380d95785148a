#include <algorithm>
#include <chrono>

#include <fmt/format.h>

#include <weir/engine/error.hpp>
#include <weir/io/bytes/fingerprint.hpp>
#include <weir/io/file_head.hpp>
#include <weir/io/ledger.hpp>

namespace weir {
namespace {

constexpr std::chrono::milliseconds longest_wait{50};

/// Whether one holds all of the other, or nearly so.
bool same_data(const InputRecord& a, const InputRecord& b) {
  if (a.is_empty() || b.is_empty()) return false;
  const bool same_head = a.head_digest == b.head_digest;
  const bool same_file = a.file && b.file && a.name == b.name;
  if (same_head && a.parts > 1 && a.parts == b.parts) return a.part == b.part;
  if (same_head && same_file) return true;
  const bool hashed = a.finished && b.finished && a.digest != 0 && b.digest != 0;
  if (hashed && a.whole_bytes() == b.whole_bytes()) return a.whole_digest() == b.whole_digest();
  if (!a.milestones.empty() && !b.milestones.empty())
    return share_a_start(a.milestones, b.milestones);
  // Formats 1 to 3 have only the head, and that of a short file changes as it grows.
  return same_head || (same_file && std::min(a.bytes, b.bytes) < FileHead::most_bytes);
}

/// A pass could go on from the first share alone, but would then count the others again.
void tear_shares(std::vector<InputRecord>& records) {
  for (const InputRecord& later : records) {
    if (later.part == 0) continue;
    for (InputRecord& record : records)
      record.torn |= record.parts > 1 && record.head_digest == later.head_digest;
  }
}

}  // namespace

void InputRecord::count_last_line() {
  const std::shared_ptr<const LastLine> line = std::move(last_line);
  if (!line) return;
  bytes += line->bytes;
  digest = line->digest;
  lines += 1;
  records += 1;
  entries += line->batch->entries.size();
}

void Ledger::begin_pass(std::vector<InputRecord> earlier) {
  const std::lock_guard lock{mutex_};
  records_ = std::move(earlier);
  claimed_.assign(records_.size(), false);
  places_.clear();
  for (std::size_t place = 0; place < records_.size(); ++place) {
    if (records_[place].file)
      places_.emplace(std::hash<std::string>{}(records_[place].name), place);
  }
  bytes_read = 0;
}

std::vector<InputRecord> Ledger::end_pass() {
  const std::lock_guard lock{mutex_};
  claimed_.clear();
  places_ = {};
  begun_ = {};
  unfinished_ = {};
  std::erase_if(records_, [](const InputRecord& record) { return record.name.empty(); });
  return std::exchange(records_, {});
}

bool Ledger::resumes() const {
  const std::lock_guard lock{mutex_};
  return !claimed_.empty();
}

bool Ledger::had(const std::string& name) const {
  const std::lock_guard lock{mutex_};
  return places_.contains(std::hash<std::string>{}(name));
}

std::optional<std::size_t> Ledger::claim(const std::string& name, const Test& test) {
  const std::lock_guard lock{mutex_};
  const auto [first, last] = places_.equal_range(std::hash<std::string>{}(name));
  for (auto named = first; named != last; ++named) {
    const std::size_t place = named->second;
    if (claimed_[place] || !test(records_[place])) continue;
    claimed_[place] = true;
    return place;
  }
  return std::nullopt;
}

std::vector<Ledger::Found> Ledger::find(std::uint64_t first_line, const Test& test) const {
  const std::lock_guard lock{mutex_};
  std::vector<Found> found;
  for (std::size_t place = 0; place < claimed_.size(); ++place) {
    if (test(records_[place])) found.push_back({place, true, claimed_[place]});
  }
  const auto [first, last] = begun_.equal_range(first_line);
  for (auto file = first; file != last; ++file) {
    const std::size_t place = file->second;
    if (place >= claimed_.size() && test(records_[place])) found.push_back({place, false, true});
  }
  std::ranges::sort(found, std::greater{}, [&](const Found& each) {
    return std::tuple{records_[each.place].whole_bytes(), !each.claimed, each.place};
  });
  return found;
}

void Ledger::begin_file(std::size_t place, std::uint64_t first_line) {
  const std::lock_guard lock{mutex_};
  if (place < claimed_.size()) claimed_[place] = true;
  begun_.emplace(first_line, place);
  unfinished_.insert(place);
}

bool Ledger::has_begun(std::uint64_t first_line) const {
  const std::lock_guard lock{mutex_};
  return begun_.contains(first_line);
}

bool Ledger::await_files(const std::function<bool()>& give_up) const {
  std::unique_lock lock{mutex_};
  while (!unfinished_.empty()) {
    if (give_up()) return false;
    finished_.wait_for(lock, longest_wait);
  }
  return true;
}

std::size_t Ledger::add(const InputRecord& fresh) {
  const std::lock_guard lock{mutex_};
  records_.push_back(fresh);
  return records_.size() - 1;
}

InputRecord Ledger::at(std::size_t place) const {
  const std::lock_guard lock{mutex_};
  return records_.at(place);
}

void Ledger::set(std::size_t place, const InputRecord& record) {
  const std::lock_guard lock{mutex_};
  records_.at(place) = record;
  if (record.finished && unfinished_.erase(place) > 0) finished_.notify_all();
}

std::vector<InputRecord> Ledger::records() const {
  const std::lock_guard lock{mutex_};
  std::vector<InputRecord> listed = records_;
  std::erase_if(listed, [](const InputRecord& record) { return record.name.empty(); });
  return listed;
}

void require_resumable(const InputRecord& record) {
  if (record.torn || record.part > 0)
    throw InputError{"the state holds a part of it from which the pass cannot go on"};
}

bool complete(const std::vector<InputRecord>& records) {
  return std::ranges::all_of(
      records, [](const InputRecord& record) { return record.finished && record.cut_off == 0; });
}

void add_disjoint(std::vector<InputRecord>& records, const std::vector<InputRecord>& more) {
  for (const InputRecord& added : more) {
    const auto twin = std::ranges::find_if(
        records, [&](const InputRecord& old) { return same_data(old, added); });
    if (twin == records.end()) continue;
    throw InputError{
        fmt::format("the same data would be counted twice: {} is in the states already{}",
                    added.name, twin->name == added.name ? "" : " as " + twin->name)};
  }
  records.insert(records.end(), more.begin(), more.end());
  tear_shares(records);
}

void remove_shared(std::vector<InputRecord>& records, const std::vector<InputRecord>& less) {
  for (InputRecord taken : less) {
    const auto twin = std::ranges::find_if(records, [&](const InputRecord& old) {
      return same_data(old, taken) && old.whole_bytes() == taken.whole_bytes() &&
             old.whole_digest() == taken.whole_digest();
    });
    if (twin != records.end()) {
      records.erase(twin);
      continue;
    }
    taken.name = "minus " + taken.name;
    taken.file = false;
    taken.head_digest = ~taken.head_digest;
    taken.digest = ~taken.digest;
    for (std::uint32_t& milestone : taken.milestones) milestone = ~milestone;
    records.push_back(taken);
  }
}

void join_shares(std::vector<InputRecord>& records) {
  std::vector<InputRecord> joined;
  for (const InputRecord& share : records) {
    const auto is_sibling = [&](const InputRecord& record) {
      return record.parts == share.parts && record.name == share.name;
    };
    const auto whole = share.parts > 1 ? std::ranges::find_if(joined, is_sibling) : joined.end();
    if (whole == joined.end()) {
      joined.push_back(share);
      if (share.parts > 1) joined.back().shares = {{share.bytes, share.digest}};
      continue;
    }
    whole->shares.push_back({share.bytes, share.digest});
    whole->records += share.records;
    whole->entries += share.entries;
    whole->lines += share.lines;
    whole->skipped_lines += share.skipped_lines;
    whole->finished &= share.finished;
    if (whole->triangle == Triangle::unknown) whole->triangle = share.triangle;
    if (share.triangle != Triangle::unknown && share.triangle != whole->triangle)
      throw InputError{fmt::format("{}: {}", share.name, both_triangles)};
  }
  for (InputRecord& record : joined) {
    if (record.parts == 1) continue;
    if (record.finished && record.declared_entries != 0 &&
        record.declared_entries != record.entries) {
      throw InputError{fmt::format("{}: it has {} entries where {} are declared", record.name,
                                   record.entries, record.declared_entries)};
    }
    record.finished &= record.shares.size() == record.parts;
    record.torn |= !record.finished;
    record.part = 0;
    record.parts = 1;
    record.bytes = record.file_size;
    record.digest = 0;
  }
  records = std::move(joined);
}

}  // namespace weir
