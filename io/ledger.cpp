#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/error.hpp>
#include <weir/io/ledger.hpp>

namespace weir {
namespace {

std::uint64_t whole_digest(const InputRecord& record) {
  return record.last_line ? record.last_line->digest : record.digest;
}

bool same_data(const InputRecord& a, const InputRecord& b) {
  if (a.is_empty() || b.is_empty() || a.head_digest != b.head_digest) return false;
  if (a.parts > 1 && a.parts == b.parts) return a.part == b.part;
  const bool comparable = a.finished && b.finished && a.digest != 0 && b.digest != 0;
  return !comparable || whole_digest(a) == whole_digest(b) || (a.file && a.name == b.name);
}

}  // namespace

void InputRecord::count_last_line() {
  const std::shared_ptr<const LastLine> line = std::move(last_line);
  if (!line) return;
  bytes += line->bytes;
  digest = line->digest;
  lines += 1;
  records += line->batch->records();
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
  std::erase_if(records_, [](const InputRecord& record) { return record.name.empty(); });
  return std::exchange(records_, {});
}

bool Ledger::had(const std::string& name) const {
  const std::lock_guard lock{mutex_};
  return places_.contains(std::hash<std::string>{}(name));
}

bool Ledger::try_claim(std::size_t place, const Test& test) {
  if (claimed_[place] || !records_[place].file || !test(records_[place])) return false;
  claimed_[place] = true;
  return true;
}

std::optional<std::size_t> Ledger::claim(const std::string& name, const Test& test) {
  const std::lock_guard lock{mutex_};
  const auto [first, last] = places_.equal_range(std::hash<std::string>{}(name));
  for (auto named = first; named != last; ++named) {
    if (try_claim(named->second, test)) return named->second;
  }
  return std::nullopt;
}

std::optional<std::size_t> Ledger::claim_any(const Test& test) {
  const std::lock_guard lock{mutex_};
  for (std::size_t place = 0; place < claimed_.size(); ++place) {
    if (try_claim(place, test)) return place;
  }
  return std::nullopt;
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
}

std::vector<InputRecord> Ledger::records() const {
  const std::lock_guard lock{mutex_};
  std::vector<InputRecord> listed = records_;
  std::erase_if(listed, [](const InputRecord& record) { return record.name.empty(); });
  return listed;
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
}

void remove_shared(std::vector<InputRecord>& records, const std::vector<InputRecord>& less) {
  for (InputRecord taken : less) {
    const auto twin = std::ranges::find_if(records, [&](const InputRecord& old) {
      return same_data(old, taken) && whole_digest(old) == whole_digest(taken);
    });
    if (twin != records.end()) {
      records.erase(twin);
      continue;
    }
    taken.name = "minus " + taken.name;
    taken.file = false;
    taken.head_digest = ~taken.head_digest;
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
      continue;
    }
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
    // No one has seen all of its bytes in order, so only its size and date vouch for it.
    record.part = 0;
    record.parts = 1;
    record.bytes = record.file_size;
    record.digest = 0;
    record.torn = true;
  }
  records = std::move(joined);
}

}  // namespace weir
