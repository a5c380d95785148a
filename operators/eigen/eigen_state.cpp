#include <algorithm>

#include <weir/operators/eigen/eigen_state.hpp>

namespace weir {
namespace {

// Parts of the state's memory: a quarter for the proposer, and an eighth each for the names that
// are known and for the blocks that the proposer is made from.
constexpr std::size_t proposer_divisor = 4;
constexpr std::size_t name_divisor = 8;
constexpr std::size_t sweep_divisor = 8;
constexpr std::size_t most_proposer_bytes = 8_MiB;
// With fewer entries than the state has bytes over this, the exact answer is quick anyway.
constexpr std::size_t state_bytes_per_quick_entry = 16;
// A smaller dense matrix fits the core anyway.
constexpr std::uint64_t least_summed_order = 200;
constexpr std::size_t most_known_name_bytes = 64_MiB;

std::size_t known_name_bytes(const MemoryPlan& plan) {
  return std::min(plan.state / name_divisor, most_known_name_bytes);
}

}  // namespace

EigenState::EigenState(const EigenOptions& chosen, bool of_dilation)
    : options{chosen},
      plan{chosen.memory},
      parts{chosen},
      dilated{of_dilation},
      known_names{known_name_bytes(plan)} {
  check_options(options);
  if (options.edges == Edges::simple) {
    // Only the store can tell that an edge has come before.
    if (options.method == EigenMethod::sketch)
      throw OptionError{"`edges=simple` cannot be sketched"};
    options.method = EigenMethod::exact;
  }
  if (options.method == EigenMethod::sketch) {
    plan = plan.for_one_copy();
    intake = Intake::summary;
    return;
  }
  scratch = Scratch::open(options.scratch);
  store.emplace(scratch ? plan.state - proposer_bytes() : store_bytes_without_scratch(plan),
                scratch);
}

bool EigenState::can_sum(const MemoryPlan& plan, std::uint64_t order, bool complex) {
  return order >= least_summed_order &&
         DenseSum::bytes_for(order, complex) <= static_cast<double>(plan.state);
}

std::size_t EigenState::proposer_bytes() const {
  return std::min(plan.state / proposer_divisor, most_proposer_bytes);
}

bool EigenState::worth_proposing() const {
  return options.method == EigenMethod::automatic && !dense && !dilated &&
         store.value().totals().entries > plan.state / state_bytes_per_quick_entry;
}

std::unique_ptr<Summary> EigenState::take_proposer() const {
  const std::lock_guard lock{proposer_mutex};
  intake = Intake::store;
  if (proposer) return std::move(proposer);
  auto made = std::make_unique<Summary>(EigenShape::for_proposals(proposer_bytes(), complex),
                                        proposer_bytes(), complex, Keys{options.seed});
  made->census.reset();
  made->add(store.value(), rule(), plan.state / sweep_divisor);
  return made;
}

void EigenState::keep_proposer(std::unique_ptr<Summary> made) const {
  const std::lock_guard lock{proposer_mutex};
  proposer = std::move(made);
  intake = proposer ? Intake::store_and_proposer : Intake::store;
}

void EigenState::expect_dense(std::uint64_t first, std::uint64_t size) {
  dense = true;
  if (!store || store->totals().bytes > 0) return;
  if (scratch) {
    store->keep_in_memory(plan.state);
  } else if (can_sum(plan, size, complex)) {
    dense_sum.emplace(first, size, rule(), *store);
  }
}

void EigenState::make_complex() {
  if (complex.exchange(true)) return;
  // The store has all that these two hold, and its blocks need no imaginary parts.
  dense_sum.reset();
  if (store) keep_proposer(nullptr);
}

void EigenState::add_to_store(const Block& block) {
  if (dense_sum && dense_sum->add(block)) return;
  dense_sum.reset();
  store.value().append(block);
}

void EigenState::give_up_store(const EigenShape& shape) {
  summary = std::make_unique<Summary>(shape, plan.state, complex, Keys{options.seed});
  proposer.reset();
  dense_sum.reset();
  known_names.clear();
  intake = Intake::summary;
  if (!store) return;
  scratch_failure = store->scratch_failure();
  const auto add = [&](const Block& block, std::uint64_t) { summary->add(block, rule()); };
  if (store->totals().names == 0) {
    std::move(*store).drain(add);
  } else {
    store->each_block(add);
    summary->name_rows([&](const EntryStore::Visit& visit) { store->each_block(visit); }, dilated);
  }
  store.reset();
  Workspace::tidy_after(plan.state);
}

void EigenState::make_room() {
  if (store && store->full() && options.method != EigenMethod::exact)
    give_up_store(EigenShape::for_answers(options, plan.state, complex));
}

void EigenState::require_room() const {
  if (!store || !store->full()) return;
  if (!store->scratch_failure().empty())
    throw ScratchError{"`method=exact` cannot go on: " + store->scratch_failure()};
  throw BudgetError{"`method=exact` cannot keep the entries; raise `memory`, or use `scratch`"};
}

}  // namespace weir
