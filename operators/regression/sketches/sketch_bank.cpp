#include <algorithm>
#include <bit>
#include <numeric>

#include <weir/engine/parallel.hpp>
#include <weir/engine/widest.hpp>
#include <weir/operators/regression/sketches/sketch_bank.hpp>

namespace weir {
namespace {

constexpr std::size_t hashed_values = 3;
constexpr std::uint64_t salted_rows = 64;

}  // namespace

SketchBank::SketchBank(const RegressionOptions& options, SketchSizes sizes)
    : options_{options},
      sizes_{sizes},
      plan_{options, sizes},
      random_{options.seed},
      starts_(count() + 1),
      seen_(count()) {
  std::partial_sum(plan_.rows.begin(), plan_.rows.end(), starts_.begin() + 1);
}

bool SketchBank::dealt() const {
  return options_.method == RegressionMethod::stacked ||
         options_.method == RegressionMethod::partitioned;
}

std::size_t SketchBank::stride_for(std::size_t slots) const {
  if (slots <= stride_) return stride_;
  return stride_ == 0 ? slots : slots + slots / 4 + 4;
}

std::size_t SketchBank::bytes_for(std::size_t slots) const {
  const double cells = static_cast<double>(starts_.back()) *
                       static_cast<double>(stride_for(slots) + (slots > stride_ ? stride_ : 0));
  return static_cast<std::size_t>(std::min(cells * sizeof(double), 0x1p60));
}

void SketchBank::widen(std::size_t slots) {
  if (slots > stride_) {
    const std::size_t stride = stride_for(slots);
    PageArray<double> wider{starts_.back() * stride};
    if (slots_ > 0) {
      for (std::size_t row = 0; row < starts_.back(); ++row)
        std::copy_n(&cells_[row * stride_], slots_, &wider[row * stride]);
    }
    cells_ = std::move(wider);
    stride_ = stride;
  }
  slots_ = slots;
}

template <typename Visit>
void SketchBank::spread(std::span<const std::uint64_t> hashes, std::uint32_t input,
                        std::size_t work, double count, const Visit& visit) {
  const std::size_t sketches = this->count();
  const auto into = [&](std::size_t sketch, std::size_t item) {
    seen_[sketch] += count;
    const std::size_t rows = plan_.rows[sketch];
    double* const first = &cells_[starts_[sketch] * stride_];
    const Random random{hashes[item] + sketch};
    if (options_.gaussian) {
      const double size = 1 / std::sqrt(static_cast<double>(rows));
      for (std::size_t row = 0; row < rows; ++row)
        visit(item, first + row * stride_, size * random.normal(row));
      return;
    }
    // One nonzero in each of some blocks, so that they never fall together.
    const std::size_t blocks = std::min(options_.sketch_nonzeros, rows);
    const double size = 1 / std::sqrt(static_cast<double>(blocks));
    const auto width = static_cast<std::uint32_t>(rows) / static_cast<std::uint32_t>(blocks);
    const std::size_t wider = rows - width * blocks;
    for (std::size_t block = 0; block < blocks; ++block) {
      const std::uint64_t bits = random.bits(block);
      const std::size_t row = block * width + std::min(block, wider) +
                              scale_bits(bits, width + (block < wider ? 1 : 0));
      visit(item, first + row * stride_,
            std::bit_cast<double>(std::bit_cast<std::uint64_t>(size) |
                                  (bits & std::uint64_t{1} << 63U)));
    }
  };
  const std::size_t additions =
      hashes.size() * (work + 16) * options_.sketch_nonzeros * (dealt() ? 1 : sketches);
  const std::size_t tasks =
      std::clamp<std::size_t>(additions >> 17U, 1, std::min<std::size_t>(sketches, 32));
  const auto fill = [&](Share own) {
    if (dealt()) {
      for (std::size_t item = 0; item < hashes.size(); ++item) {
        const std::size_t sketch =
            options_.partition_by_input ? input % sketches : scale_bits(hashes[item], sketches);
        if (sketch >= own.begin && sketch < own.end) into(sketch, item);
      }
    }
    if (!dealt()) {
      for (std::size_t sketch = own.begin; sketch < own.end; ++sketch) {
        for (std::size_t item = 0; item < hashes.size(); ++item) into(sketch, item);
      }
    }
  };
  parallel_for(tasks,
               [&](std::size_t task) { run_widest([&] { fill({sketches, task, tasks}); }); });
}

// Passes that will be merged all count their rows from 0, and must not share random numbers. So
// the row's first values go into its hash, and through the salt, those of the pass's first rows.
std::uint64_t SketchBank::row_hash(std::uint64_t row, std::span<const double> leading,
                                   std::span<const std::uint32_t> levels) {
  std::uint64_t hash = random_.bits(row) ^ salt_;
  for (const double value : leading)
    hash = std::rotl(hash, 23) ^ std::bit_cast<std::uint64_t>(value);
  for (const std::uint32_t level : levels) hash = std::rotl(hash, 23) ^ level;
  hash = mix(hash);
  if (row < salted_rows) salt_ = hash;
  return hash;
}

void SketchBank::add(const Panel& panel, std::uint64_t first_row, std::uint32_t input) {
  const auto width = to_size(panel.values.rows());
  hashes_.clear();
  for (Index row = 0; row < panel.rows; ++row) {
    const std::span leading{panel.values.col(row).data() + 1, std::min(width - 1, hashed_values)};
    hashes_.push_back(row_hash(first_row + to_size(row), leading, panel.levels_of(row)));
  }
  spread(hashes_, input, width, 1, [&](std::size_t item, double* row, double weight) {
    const double* const values = panel.values.col(to_index(item)).data();
    for (std::size_t slot = 0; slot < width; ++slot) row[slot] += weight * values[slot];
    for (std::size_t at = item * panel.factors; at < (item + 1) * panel.factors; ++at)
      row[panel.levels[at]] += weight * panel.level_values[at];
  });
}

void SketchBank::add(const PlainRows& plain, std::uint64_t first_row, std::uint32_t input) {
  hashes_.clear();
  for (std::size_t row = 0; row < plain.rows; ++row) {
    std::array<double, hashed_values> leading{};
    std::size_t count = 0;
    for (const ColumnRun run : plain.runs.first(std::min(plain.runs.size(), hashed_values))) {
      for (Index at = 0; at < run.length && count < hashed_values; ++at) {
        leading[count++] = plain.cells[row * plain.width + to_size(run.column + at)] +
                           plain.offsets[run.slot + at];
      }
    }
    hashes_.push_back(row_hash(first_row + row, std::span{leading}.first(count), {}));
  }
  spread(hashes_, input, slots_, 1, [&](std::size_t item, double* row, double weight) {
    row[Design::ones] += weight;
    plain.for_each(item, [=](Index slot, double value) { row[slot] += weight * value; });
  });
}

void SketchBank::add(const SparsePanel& panel, std::uint64_t first_row, std::uint32_t input) {
  hashes_.clear();
  for (std::size_t row = 0; row < panel.rows(); ++row) {
    const std::size_t last = panel.ends[row] - 1;
    const std::array leading{panel.values[panel.begin_of(row) + Design::target],
                             panel.values[last]};
    hashes_.push_back(row_hash(first_row + row, leading, {&panel.slots[last], 1}));
  }
  // A scattered addition costs about as much as four in a row.
  spread(hashes_, input, 4 * panel.values.size() / (panel.rows() + 1), 1,
         [&](std::size_t item, double* row, double weight) {
           for (std::size_t at = panel.begin_of(item); at < panel.ends[item]; ++at)
             row[panel.slots[at]] += weight * panel.values[at];
         });
}

std::size_t SketchBank::add(const Batch& batch, const RowBinding& binding, std::uint64_t identity) {
  hashes_.clear();
  std::vector<std::uint32_t> slots;
  for (const Entry& entry : batch.entries) {
    hashes_.push_back(random_.bits(identity + entry.row - batch.schema->first_id));
    slots.push_back(binding.slot_of_id(entry.column));
  }
  spread(hashes_, 0, 1, 0, [&](std::size_t item, double* row, double weight) {
    if (slots[item] != KeyIndex::absent) row[slots[item]] += weight * batch.entries[item].value;
  });
  return to_size(std::ranges::count(slots, Design::target));
}

void SketchBank::add_ones(std::uint64_t identity, std::uint64_t begin, std::uint64_t end,
                          double sign) {
  constexpr std::size_t rows_at_once = 65536;
  while (begin < end) {
    hashes_.clear();
    while (begin < end && hashes_.size() < rows_at_once)
      hashes_.push_back(random_.bits(identity + begin++));
    spread(hashes_, 0, 1, sign,
           [&](std::size_t, double* row, double weight) { row[Design::ones] += sign * weight; });
  }
}

void SketchBank::scale(double factor) {
  as_vector(cells_.span()) *= std::sqrt(factor);
  for (double& count : seen_) count *= factor;
}

void SketchBank::save(Snapshot& snapshot) const {
  snapshot.facts["partitions"] = std::uint64_t{sizes_.partitions};
  snapshot.facts["sketch rows"] = std::uint64_t{sizes_.rows};
  snapshot.facts["salt"] = salt_;
  snapshot.view("sketches", cells_.span());
  snapshot.view<double>("rows seen", seen_);
}

void SketchBank::merge(const Snapshot& snapshot, const Design::Translation& translation) {
  const auto seen = snapshot.array("rows seen", count());
  salt_ += snapshot.fact("salt");
  const auto cells = snapshot.array("sketches");
  const std::size_t stride = cells.size() / starts_.back();
  Snapshot::expect(stride >= translation.slots.size(), "sketches");
  for (std::size_t from = 0; from < count(); ++from) {
    std::size_t to = from;
    if (options_.partition_by_input) {
      // Each pass numbers its inputs from 0, so another pass's go to free partitions while any are.
      if (seen[from] == 0) continue;
      const auto free = std::ranges::find(seen_, 0.0);
      if (seen_[to] > 0 && free != seen_.end()) to = static_cast<std::size_t>(free - seen_.begin());
    }
    seen_[to] += seen[from];
    for (std::size_t row = 0; row < plan_.rows[from]; ++row) {
      const double* const other = &cells[(starts_[from] + row) * stride];
      double* const own = &cells_[(starts_[to] + row) * stride_];
      for (std::size_t slot = 0; slot < translation.slots.size(); ++slot) {
        own[translation.slots[slot]] +=
            other[slot] + translation.offsets[slot].value() * other[Design::ones];
      }
    }
  }
}

}  // namespace weir
