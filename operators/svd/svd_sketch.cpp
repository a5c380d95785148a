#include <weir/operators/eigen/eigen_state.hpp>
#include <weir/operators/svd/svd_state.hpp>

namespace weir {
namespace {

EigenOptions dilation_options(const SvdOptions& options) {
  return {.memory = options.memory,
          .method = options.method,
          .locator = options.locator,
          .edges = Edges::once,
          .seed = options.seed,
          .scratch = options.scratch};
}

Snapshot with_shape(Snapshot snapshot, const MatrixShape& shape) {
  snapshot.kind = SvdSketch::kind;
  shape.save(snapshot);
  return snapshot;
}

/// The rows of a saved store follow the `offset` that are here already.
void merge_moved(SvdState& state, const Snapshot& other, std::uint64_t offset) {
  if (!EntryStore::saved_in(other))
    throw InputError{"the rows of a sketch cannot be put below those of another state"};
  const EigenState& own = state.dilation.state();
  EntryStore moved{own.scratch ? own.proposer_bytes() : own.plan.workspace, own.scratch};
  Buffer<std::byte> buffer;
  EntryStore::each_saved_block(other, [&](const Block& block) {
    buffer.assign(block.bytes().begin(), block.bytes().end());
    move_ids(buffer, offset);
    moved.append(Block{buffer, block.weight()});
    if (moved.full()) throw BudgetError{"there is no room to put the rows below the others"};
  });
  Snapshot rest = other;
  rest.log = {};
  moved.save(rest);
  state.dilation.merge(rest);
}

}  // namespace

SvdState::SvdState(const SvdOptions& chosen)
    : options{chosen}, dilation{std::make_unique<EigenState>(dilation_options(chosen), true)} {}

SvdSketch::SvdSketch(const SvdOptions& options) : state_{std::make_unique<SvdState>(options)} {}
SvdSketch::SvdSketch(SvdSketch&&) noexcept = default;
SvdSketch& SvdSketch::operator=(SvdSketch&&) noexcept = default;
SvdSketch::~SvdSketch() = default;

const SvdOptions& SvdSketch::options() const { return state_->options; }
std::size_t SvdSketch::memory() const { return state_->dilation.memory(); }
void SvdSketch::fade(double factor) { state_->dilation.fade(factor); }

void SvdSketch::prepare(const Batch& batch, std::any& work) const {
  prepare_matrix(*state_, batch, work);
}
void SvdSketch::admit(const Batch& batch, std::any& work) { admit_matrix(*state_, batch, work); }
void SvdSketch::apply(const Batch& batch, std::any& work) { apply_matrix(*state_, batch, work); }

Demand SvdSketch::demand() const {
  Demand demand{.records = Records::matrix, .labels = false, .bipartite = true, .in_order = true};
  if (state_->shape.form != MatrixShape::Form::table) return demand;
  for (const std::string& name : state_->shape.column_names) demand.known_columns.push_back({name});
  return demand;
}

Snapshot SvdSketch::snapshot() const {
  return with_shape(state_->dilation.snapshot(), state_->shape);
}

// Stacked rows are moved by the number of those before them, so that is added with the last part.
void SvdSketch::each_part(const std::function<void(const Snapshot&)>& take) const {
  MatrixShape without_rows = state_->shape;
  without_rows.samples = state_->shape.samples.without_rows();
  state_->dilation.each_part([&](const Snapshot& part) {
    take(with_shape(part, part.fact("entries") > 0 ? state_->shape : without_rows));
  });
}

SvdSketch SvdSketch::restore(const Snapshot& snapshot, const ScratchOptions& scratch) {
  auto options = load_options<SvdOptions>(snapshot);
  options.scratch = scratch;
  SvdSketch sketch{options};
  sketch.merge(snapshot);
  return sketch;
}

void SvdSketch::merge_sums(const Snapshot& other) {
  SvdState& state = *state_;
  require_same_options(kind, state.options, other);
  const MatrixShape other_shape = MatrixShape::load(other);
  MatrixShape joined = state.shape;
  include_shape(joined, other_shape);
  const std::uint64_t offset = joined.samples.append(other_shape.samples);

  Snapshot entries = other;
  entries.kind = EigenSketch::kind;
  entries.pending.clear();
  if (offset != 0 && other_shape.stacks() && !other.facts.contains("first cell")) {
    merge_moved(state, entries, offset);
  } else {
    state.dilation.merge(entries);
  }
  state.shape = std::move(joined);
  state.table_binding.set(nullptr);
  state.feature_binding.set(nullptr);
}

}  // namespace weir
