#include <algorithm>

#include <fmt/format.h>

#include <weir/engine/error.hpp>
#include <weir/io/ledger.hpp>

namespace weir {
namespace {

bool same_data(const InputRecord& a, const InputRecord& b) {
  if (a.records == 0 || b.records == 0 || a.head_digest != b.head_digest) return false;
  if (a.parts > 1 && a.parts == b.parts) return a.part == b.part;
  const bool comparable = a.finished && b.finished && a.digest != 0 && b.digest != 0;
  return !comparable || a.digest == b.digest || (a.file && a.name == b.name);
}

}  // namespace

std::optional<std::size_t> Ledger::claim(const InputRecord& fresh, bool by_content) {
  const std::lock_guard lock{mutex_};
  claimed_.resize(earlier_);
  for (std::size_t place = 0; place < earlier_; ++place) {
    const InputRecord& old = records_[place];
    const bool same = by_content ? old.records > 0 && old.head_digest == fresh.head_digest &&
                                       old.file_size == fresh.file_size
                                 : old.name == fresh.name;
    if (claimed_[place] || !old.file || !same) continue;
    claimed_[place] = true;
    return place;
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
      return same_data(old, taken) && old.digest == taken.digest;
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
    const auto whole = std::ranges::find_if(joined, [&](const InputRecord& record) {
      return share.parts > 1 && record.parts == share.parts && record.name == share.name;
    });
    if (whole == joined.end()) {
      joined.push_back(share);
      continue;
    }
    whole->records += share.records;
    whole->entries += share.entries;
    whole->lines += share.lines;
    whole->finished &= share.finished;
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
