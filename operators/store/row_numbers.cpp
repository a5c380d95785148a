#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <numeric>

#include <weir/engine/parallel.hpp>
#include <weir/engine/random.hpp>
#include <weir/operators/linalg/long_vector.hpp>
#include <weir/operators/store/row_numbers.hpp>
#include <weir/operators/store/sorter.hpp>

namespace weir {
namespace {

constexpr std::size_t ids_per_piece = 65536;
constexpr std::size_t lookup_lead = 16;
// Sorting the ids is quicker than going through a table with more cells than this for each entry.
constexpr std::uint64_t most_cells_per_entry = 16;

/// Degrees within a factor of two share a class.
std::uint32_t degree_class(std::uint64_t degree) {
  return static_cast<std::uint32_t>(std::bit_width(degree));
}

struct Classified {
  Buffer<std::uint64_t> ids;
  Buffer<std::uint32_t> classes;
};

/// The lists of ids are used only a few times, so they get memory only where there is plenty.
Shelf shelf_for_lists(const Workspace& workspace) {
  return {workspace, workspace.free() - workspace.free() / 16};
}

}  // namespace

/// Collects rising ids with the classes of their degrees, and numbers them by a counting sort.
class RowNumbers::Census {
 public:
  explicit Census(const Workspace& workspace)
      : workspace_{workspace}, shelf_{shelf_for_lists(workspace)} {}

  void add(const Classified& found) {
    // The sorter hands an id over in several pieces if it occurs very often.
    const std::size_t skipped = size_ > 0 && !found.ids.empty() && found.ids[0] == last_ ? 1 : 0;
    for (std::size_t first = skipped; first < found.ids.size(); first += ids_per_piece) {
      const std::size_t count = std::min(ids_per_piece, found.ids.size() - first);
      const auto classes = std::span{found.classes}.subspan(first, count);
      pieces_.push_back(
          {shelf_.put(std::span{found.ids}.subspan(first, count)), shelf_.put(classes)});
      for (const std::uint32_t each : classes) ++sizes_.at(each);
      size_ += count;
      last_ = found.ids.back();
    }
    if (size_ > most_rows)
      throw BudgetError{"an exact answer takes at most 2^31 rows with entries"};
  }

  RowIds number() && {
    std::array<std::uint32_t, 65> next{};
    for (std::size_t at = next.size() - 1; at > 0; --at) next[at - 1] = next[at] + sizes_[at];
    Shelf shelf = shelf_for_lists(workspace_);
    RowIds rows{shelf.make(size_ * sizeof(std::uint64_t)),
                shelf.make(size_ * sizeof(std::uint32_t))};
    Classified buffers;
    for (std::size_t first = 0; const RowIds& piece : pieces_) {
      rows.ids.write(first, piece.ids.view(0, piece.size(), buffers.ids));
      const std::span numbers = piece.numbers.view(0, piece.size(), buffers.classes);
      for (std::uint32_t& each : numbers) each = next[each]++;
      rows.numbers.write(first, numbers);
      first += piece.size();
    }
    return rows;
  }

 private:
  const Workspace& workspace_;
  Shelf shelf_;
  std::vector<RowIds> pieces_;  // With classes in place of numbers.
  std::array<std::uint32_t, 65> sizes_{};
  std::uint64_t size_ = 0;
  std::uint64_t last_ = 0;
};

template <typename Visit>
void RowNumbers::with_ends(const Visit& visit) const {
  if (ends_ == Ends::both) {
    visit(std::array{&Entry::row, &Entry::column});
  } else {
    visit(std::array{ends_ == Ends::rows ? &Entry::row : &Entry::column});
  }
}

RowNumbers::RowNumbers(const EntryStore& store, Workspace workspace, Ends ends)
    : store_{store}, workspace_{std::move(workspace)}, ends_{ends}, bounds_{store.totals().ids} {
  const EntryStore::Totals& totals = store.totals();
  if (totals.entries == 0) return;
  if (ends != Ends::both) bounds_ = ends == Ends::rows ? totals.rows : totals.columns;
  const std::uint64_t spread = bounds_.highest - bounds_.lowest;
  const bool close = spread < table_share() / sizeof(std::uint32_t) &&
                     spread / most_cells_per_entry <= totals.entries;
  if (close) by_id_ = workspace_.allocate((spread + 1) * sizeof(std::uint32_t));
  Census census{workspace_};
  if (close) {
    count_by_table(census);
  } else {
    count_by_sorting(census);
  }
  rows_ = std::move(census).number();
}

// One side leaves room for the table of the other.
std::size_t RowNumbers::table_share() const {
  return workspace_.free() / 5 * (ends_ == Ends::both ? 3 : 2);
}

void RowNumbers::number_by_id() const {
  write_stretches<std::uint32_t>(
      rows_.numbers, [](std::size_t first, std::span<std::uint32_t> own) {
        std::iota(own.begin(), own.end(), static_cast<std::uint32_t>(first));
      });
}

// A cell's lowest bit says that its id occurs, and the others count a sample of its entries. Sums
// of integers do not depend on their order.
void RowNumbers::count_by_table(Census& census) {
  const std::span cells = by_id_.as<std::uint32_t>();
  const std::uint64_t lowest = bounds_.lowest;
  constexpr std::uint64_t largest_sample = 1U << 29U;
  const std::uint64_t stride =
      1 + store_.totals().entries / std::min<std::uint64_t>(cells.size(), largest_sample);
  std::ranges::fill(cells, 0);
  store_.sweep_entries(workspace_, [&](std::size_t, EntryList& list, Symmetry, std::uint64_t) {
    const std::span<const Entry> entries = list.entries;
    const auto cell = [first = cells.data(), lowest](std::uint64_t id) {
      return first + (id - lowest);
    };
    with_ends([&](const auto ends) {
      for (std::size_t at = 0; at < entries.size(); ++at) {
        const Entry& later = entries[std::min(at + lookup_lead, entries.size() - 1)];
        for (const auto end : ends) {
          __builtin_prefetch(cell(later.*end));
          const std::atomic_ref shared{*cell(entries[at].*end)};
          if (shared.load(std::memory_order_relaxed) == 0)
            shared.fetch_or(1, std::memory_order_relaxed);
        }
      }
      for (std::size_t at = stride / 2; at < entries.size(); at += stride) {
        for (const auto end : ends)
          std::atomic_ref{*cell(entries[at].*end)}.fetch_add(2, std::memory_order_relaxed);
      }
    });
  });
  Classified found;
  for (std::size_t first = 0; first < cells.size(); first += ids_per_piece) {
    found.ids.resize(ids_per_piece);
    found.classes.resize(ids_per_piece);
    std::size_t count = 0;
    for (std::size_t at = first; at < std::min(first + ids_per_piece, cells.size()); ++at) {
      found.ids[count] = lowest + at;
      found.classes[count] = degree_class(cells[at] / 2);
      count += cells[at] != 0 ? 1 : 0;
    }
    found.ids.resize(count);
    census.add(found);
  }
}

void RowNumbers::count_by_sorting(Census& census) const {
  const std::uint64_t count = (ends_ == Ends::both ? 2 : 1) * store_.totals().entries;
  Sorter<std::uint64_t> sorter{
      workspace_, {bounds_.lowest, bounds_.highest}, count, workspace_.free() / 8};
  store_.sweep_entries(workspace_, [&](std::size_t lane, EntryList& list, Symmetry, std::uint64_t) {
    Buffer<std::uint64_t> ids;
    with_ends([&](const auto ends) {
      ids.resize(ends.size() * list.entries.size());
      for (std::size_t at = 0; at < ids.size(); ++at)
        ids[at] = list.entries[at / ends.size()].*ends[at % ends.size()];
    });
    sorter.add(lane, ids);
  });
  std::array<std::span<const std::uint64_t>, Sorter<std::uint64_t>::most_slots> sorted;
  Classified found;
  std::move(sorter).drain(
      [&](std::size_t slot, std::span<const std::uint64_t> ids) { sorted.at(slot) = ids; },
      [&](std::size_t slot) {
        const std::span<const std::uint64_t> ids = sorted.at(slot);
        for (std::size_t first = 0, last = 0; first < ids.size(); first = last) {
          while (last < ids.size() && ids[last] == ids[first]) ++last;
          found.ids.push_back(ids[first]);
          found.classes.push_back(degree_class(last - first));
          if (found.ids.size() < ids_per_piece && last < ids.size()) continue;
          census.add(found);
          found.ids.clear();
          found.classes.clear();
        }
      });
}

void RowNumbers::prepare() {
  if (by_id_.size() > 0) {
    Classified buffers;
    for (std::size_t first = 0; first < rows_.size(); first += ids_per_piece) {
      const std::size_t count = std::min(ids_per_piece, rows_.size() - first);
      const std::span ids = rows_.ids.view(first, count, buffers.ids);
      const std::span numbers = rows_.numbers.view(first, count, buffers.classes);
      for (std::size_t at = 0; at < count; ++at)
        by_id_.as<std::uint32_t>()[ids[at] - bounds_.lowest] = numbers[at];
    }
    return;
  }
  // Two thirds of the slots are used at most.
  const std::size_t most_slots = table_share() / sizeof(Slot);
  if (most_slots < 1024) throw BudgetError{"the table of ids does not fit the memory budget"};
  const std::size_t ids_at_once = most_slots * 2 / 3;
  if (rows_.size() > ids_at_once) {
    list_endpoints(ids_at_once);
    return;
  }
  slots_ = workspace_.allocate((rows_.size() * 3 / 2 + 1) * sizeof(Slot));
  fill_slots(0, rows_.size());
}

std::size_t RowNumbers::home(std::uint64_t id) const {
  return scale_bits(mix(id), slots_.size() / sizeof(Slot));
}

void RowNumbers::fill_slots(std::size_t first, std::size_t count) {
  const std::span slots = slots_.as<Slot>();
  std::ranges::fill(slots, Slot{});
  Classified buffers;
  for (std::size_t done = 0; done < count; done += ids_per_piece) {
    const std::size_t size = std::min(ids_per_piece, count - done);
    const std::span ids = rows_.ids.view(first + done, size, buffers.ids);
    const std::span numbers = rows_.numbers.view(first + done, size, buffers.classes);
    for (std::size_t at = 0; at < size; ++at) {
      __builtin_prefetch(&slots[home(ids[std::min(at + lookup_lead, size - 1)])], 1);
      std::size_t place = home(ids[at]);
      while (slots[place].taken) place = place + 1 == slots.size() ? 0 : place + 1;
      slots[place] = {ids[at], numbers[at], true};
    }
  }
}

// The id is there, so no vacant slot comes before it.
std::uint32_t RowNumbers::find(std::uint64_t id) const {
  const std::span slots = slots_.as<Slot>();
  std::size_t place = home(id);
  while (slots[place].id != id) place = place + 1 == slots.size() ? 0 : place + 1;
  return slots[place].number;
}

// One sweep for each stretch of ids whose table fits.
void RowNumbers::list_endpoints(std::size_t ids_at_once) {
  slots_ = workspace_.allocate((ids_at_once * 3 / 2 + 1) * sizeof(Slot));
  const std::size_t ends = ends_ == Ends::both ? 2 : 1;
  endpoints_ =
      shelf_for_lists(workspace_).make(ends * store_.totals().entries * sizeof(std::uint32_t));
  for (std::size_t first = 0; first < rows_.size(); first += ids_at_once) {
    const std::size_t count = std::min(ids_at_once, rows_.size() - first);
    fill_slots(first, count);
    std::uint64_t lowest = 0;
    std::uint64_t highest = 0;
    rows_.ids.read(first, std::span{&lowest, 1});
    rows_.ids.read(first + count - 1, std::span{&highest, 1});
    store_.sweep_entries(
        workspace_, [&](std::size_t, EntryList& list, Symmetry, std::uint64_t first_entry) {
          const auto id_at = [&](std::size_t end) {
            const Entry& entry = list.entries[ends == 2 ? end / 2 : end];
            return ends_ == Ends::rows || (ends == 2 && end % 2 == 0) ? entry.row : entry.column;
          };
          Buffer<std::uint32_t> buffer;
          const std::span numbers =
              endpoints_.blank(ends * first_entry, ends * list.entries.size(), buffer);
          if (first > 0) endpoints_.read(ends * first_entry, numbers);
          Buffer<std::uint32_t> inside(numbers.size());
          std::size_t found = 0;
          for (std::uint32_t end = 0; end < numbers.size(); ++end) {
            inside[found] = end;
            found += id_at(end) - lowest <= highest - lowest ? 1 : 0;
          }
          for (std::size_t at = 0; at < found; ++at) {
            const std::size_t later = inside[std::min(at + lookup_lead, found - 1)];
            __builtin_prefetch(&slots_.as<Slot>()[home(id_at(later))]);
            numbers[inside[at]] = find(id_at(inside[at]));
          }
          endpoints_.write(ends * first_entry, numbers);
        });
  }
  slots_ = {};
}

void RowNumbers::translate(std::span<Entry> entries, std::uint64_t first_entry) const {
  const auto look_up = [&](const auto& address, const auto& number) {
    with_ends([&](const auto ends) {
      for (std::size_t at = 0; at < entries.size(); ++at) {
        for (const auto end : ends) {
          if (at + lookup_lead < entries.size())
            __builtin_prefetch(address(entries[at + lookup_lead].*end));
          entries[at].*end = number(entries[at].*end);
        }
      }
    });
  };
  if (by_id_.size() > 0) {
    const auto cell = [cells = by_id_.as<std::uint32_t>().data(),
                       lowest = bounds_.lowest](std::uint64_t id) { return cells + (id - lowest); };
    look_up(cell, [&](std::uint64_t id) { return *cell(id); });
  } else if (slots_.size() > 0) {
    look_up([&](std::uint64_t id) { return &slots_.as<Slot>()[home(id)]; },
            [&](std::uint64_t id) { return find(id); });
  } else {
    Buffer<std::uint32_t> buffer;
    with_ends([&](const auto ends) {
      const std::span numbers =
          endpoints_.view(ends.size() * first_entry, ends.size() * entries.size(), buffer);
      for (std::size_t at = 0; at < numbers.size(); ++at)
        entries[at / ends.size()].*ends[at % ends.size()] = numbers[at];
    });
  }
}

}  // namespace weir
