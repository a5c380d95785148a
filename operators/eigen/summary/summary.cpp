#include <algorithm>

#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/summary/summary.hpp>

namespace weir {
namespace {

// Shares of a summary's memory.
constexpr double name_share = 0.25;
constexpr double most_share_beside_core = 0.9;

}  // namespace

Summary::Summary(const EigenShape& chosen, std::size_t bytes, bool with_imaginary, Keys chosen_keys)
    : shape{chosen},
      complex{with_imaginary},
      keys{chosen_keys},
      main{Measurement{shape.blocks, shape.width, 0}, complex ? 2U : 1U, shape.diagonal_cells},
      decoded_{complex} {
  const auto part = [&](double share) {
    return static_cast<std::size_t>(share * static_cast<double>(bytes));
  };
  if (shape.bytes(complex) > part(shape.check_width == 0 ? most_share_beside_core : 1))
    throw BudgetError{"the sketch was made in more memory than this budget; raise `memory`"};
  if (shape.bit_buckets > 0) bits.emplace(shape.bit_buckets, main.measurement());
  if (shape.check_width == 0) {
    core.emplace(
        HeavyCore::Sizes{bytes - shape.bytes(complex), shape.mass_cells, part(name_share), complex},
        [this](const HalfEntries& spilled) { add_to_sketches(spilled); });
    return;
  }
  check.emplace(Measurement{2, shape.check_width, 1}, main.matrix().planes());
  if (shape.mass_cells > 0) {
    rows.emplace(EigenShape::row_counter_bytes(bytes), shape.mass_cells,
                 EigenShape::row_name_bytes(bytes));
  }
}

void Summary::add_to_sketches(const HalfEntries& half) {
  main.add(half);
  if (check) check->add_to_matrix(half, !main.diagonal().in_use());
  if (census) census->add(half);
  if (bits && half.size() > 0) bits->add(half);
}

void Summary::add(HalfEntryList& half, std::span<const std::string_view> names) {
  if (core) {
    core->add(half, names);
    return;
  }
  parallel_for(rows ? 2 : 1, [&](std::size_t task) {
    if (task == 0) add_to_sketches(half.view());
    if (task == 1) rows->add(half.view(), names);
  });
}

void Summary::add(const Block& block, const HalfRule& rule) {
  if (block.has_names()) return;
  decoded_.read(block, rule, keys);
  add(decoded_);
}

void Summary::add(const EntryStore& store, const HalfRule& rule, std::size_t bytes) {
  struct Waiting {
    Buffer<std::byte> block;
    double weight;
    HalfEntryList half;
  };
  const std::size_t fitting =
      std::clamp<std::size_t>(bytes / (2 * most_block_bytes), 1, ShardedUpdates::shards);
  std::vector<Waiting> waiting(ShardedUpdates::worthwhile() ? fitting : 1,
                               {{}, 1, HalfEntryList{complex}});
  std::size_t count = 0;
  const auto add_waiting = [&] {
    parallel_for(count, [&](std::size_t at) {
      waiting[at].half.read(Block{waiting[at].block, waiting[at].weight}, rule, keys);
    });
    for (std::size_t at = 0; at < count; ++at) add(waiting[at].half);
    count = 0;
  };
  store.each_block([&](const Block& block, std::uint64_t /*first_entry*/) {
    if (block.has_names()) return;
    waiting[count].block.resize(block.bytes().size());
    std::ranges::copy(block.bytes(), waiting[count].block.data());
    waiting[count].weight = block.weight();
    if (++count == waiting.size()) add_waiting();
  });
  add_waiting();
}

void Summary::name_rows(const std::function<void(const EntryStore::Visit&)>& each_block,
                        bool dilated) {
  core.value().name_rows([&](const HeavyCore::TakeName& take) {
    each_block([&](const Block& block, std::uint64_t /*first_entry*/) {
      if (!block.has_names()) return;
      for (std::size_t at = 0; at < block.header().count; ++at) {
        const std::uint64_t id = block.named_id(at);
        take(keys.key(dilated ? 2 * id : id), block.name(at));
        if (dilated) take(keys.key(2 * id + 1), block.name(at));
      }
    });
  });
}

const NameStore& Summary::names() const {
  static const NameStore none;
  if (core) return core->names();
  return rows ? rows->names() : none;
}

Census Summary::whole_census() const {
  Census whole = census.value();
  if (core) whole.add(core->kept());
  return whole;
}

void Summary::scale(double factor) {
  main.scale(factor);
  if (check) check->scale(factor);
  if (bits) bits->scale(factor);
  if (core) core->scale(factor);
  if (rows) rows->scale(factor);
}

void Summary::save(Snapshot& snapshot) const {
  shape.save(snapshot);
  main.save(snapshot, "sketch");
  if (check) check->save(snapshot, "check sketch");
  if (bits) bits->save(snapshot);
  if (core) core->save(snapshot);
  if (rows) rows->save(snapshot);
  census.value().save(snapshot);
}

void Summary::merge(const Snapshot& snapshot, double factor) {
  main.merge(snapshot, "sketch", factor);
  if (check) check->merge(snapshot, "check sketch", factor);
  if (bits) bits->merge(snapshot, factor);
  if (core) core->merge(snapshot);
  if (rows) rows->merge(snapshot);
  census.value().merge(snapshot);
}

}  // namespace weir
