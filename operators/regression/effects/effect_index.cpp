#include <algorithm>
#include <numeric>

#include <weir/engine/parallel.hpp>
#include <weir/operators/regression/effects/effect_index.hpp>

namespace weir {
namespace {

// The numbers are read in every iteration, and the rows only a few times. So those stay in memory
// only if there is room for both.
std::size_t bytes_for_dealt_rows(const KeptRows& kept, const Workspace& workspace) {
  const std::size_t bytes = kept.store().totals().bytes;
  return 2 * bytes < workspace.free() ? workspace.free() / 3 * 2 : 0;
}

/// Finds the level that holds most of a group's weight, if one does (Boyer and Moore).
struct Majority {
  void vote(std::uint32_t other, double other_weight) {
    weight += other == level ? other_weight : -other_weight;
    level = weight < 0 ? other : level;
    weight = std::abs(weight);
  }

  std::uint32_t level = 0;
  double weight = 0;
  double outside = 0;
};

}  // namespace

/// Numbers the groups of an effect from 0.
class EffectIndex::LevelNumbers {
 public:
  explicit LevelNumbers(const EffectCensus& census) : census_{census} {}

  void learn(const Matrix& rows) {
    if (census_.first_key) return;
    for (const double key : rows.row(to_index(census_.effect))) table_.insert(key_bits(key));
  }

  void learn(const LevelNumbers& other) {
    for (const std::uint64_t key : other.table_.keys()) table_.insert(key);
  }

  [[nodiscard]] std::size_t size() const {
    return census_.first_key ? census_.most_groups : table_.size();
  }

  [[nodiscard]] std::uint32_t of(double key) const {
    return census_.first_key ? static_cast<std::uint32_t>(key - *census_.first_key)
                             : table_.find(key_bits(key));
  }

 private:
  EffectCensus census_;
  KeyIndex table_;
};

void EffectIndex::Rows::load(const Part& part) {
  numbers = part.numbers.view(0, part.numbers.size() / sizeof(std::uint32_t), number_buffer_);
  weights = part.weights.view(0, part.weights.size() / sizeof(double), weight_buffer_);
}

EffectIndex::EffectIndex(const RegressionState& state, EffectPlan chosen,
                         const Workspace& workspace)
    : plan{std::move(chosen)},
      rows_{plan.buckets, workspace, bytes_for_dealt_rows(state.kept.value(), workspace)} {
  const std::size_t share = workspace.free() / lanes();
  while (shelves_.size() < lanes()) shelves_.emplace_back(workspace.part(share), 0);
  {
    const std::vector<LevelNumbers> numbers = deal_out(state.kept.value());
    workspace.check_in();
    cut_into_parts();
    number_rows(state, numbers);
  }
  workspace.check_in();
  drop_singletons();
  weigh_groups();
}

void EffectIndex::each_lane(
    const std::function<void(std::size_t, std::span<const Bucket>)>& task) const {
  parallel_for(lanes(), [&](std::size_t lane) {
    task(lane, std::span{buckets}.subspan(first_buckets_[lane],
                                          first_buckets_[lane + 1] - first_buckets_[lane]));
  });
}

void EffectIndex::each_block(const Part& part, Buffer<std::byte>& buffer,
                             const std::function<void(const TableBlock&, Index)>& visit) const {
  Index first = 0;
  for (const KeyBuckets::Piece& piece : part.pieces) {
    visit(rows_.read(piece, buffer), first);
    first += piece.rows;
  }
}

std::vector<EffectIndex::LevelNumbers> EffectIndex::deal_out(const KeptRows& kept) {
  std::vector of_lanes(lanes(),
                       std::vector<LevelNumbers>(plan.effects.begin() + 1, plan.effects.end()));
  parallel_for(lanes(), [&](std::size_t lane) {
    Matrix rows;
    kept.each_block_of(lane, lanes(), [&](const Block& block) {
      TableBlock{block}.decode(rows);
      Snapshot::expect(rows.rows() == plan.buckets.width, "kept rows");
      for (LevelNumbers& numbers : of_lanes[lane]) numbers.learn(rows);
      rows_.add(lane, rows);
    });
    rows_.finish(lane);
  });
  std::vector<LevelNumbers> all = std::move(of_lanes.front());
  parallel_for(all.size(), [&](std::size_t effect) {
    for (const auto& lane : std::span{of_lanes}.subspan(1)) all[effect].learn(lane[effect]);
  });
  for (const LevelNumbers& numbers : all) {
    first_levels.push_back(levels);
    levels += static_cast<std::uint32_t>(numbers.size());
  }
  first_levels.push_back(levels);
  return all;
}

void EffectIndex::cut_into_parts() {
  std::vector<std::uint64_t> rows_before{0};
  for (std::size_t at = 0; at < rows_.size(); ++at) {
    const std::size_t first = parts.size();
    rows_before.push_back(rows_before.back());
    for (const KeyBuckets::Piece& piece : rows_.pieces_of(at)) {
      if (parts.size() == first || parts.back().rows + piece.rows > plan.slab_rows)
        parts.push_back({at});
      parts.back().pieces.push_back(piece);
      parts.back().rows += piece.rows;
      rows_before.back() += piece.rows;
    }
    buckets.push_back({first, parts.size()});
  }
  for (std::size_t lane = 0; lane < lanes(); ++lane) {
    const auto first =
        std::ranges::lower_bound(rows_before, Share{rows_before.back(), lane, lanes()}.begin);
    first_buckets_.push_back(to_size(first - rows_before.begin()));
  }
  first_buckets_.push_back(buckets.size());
}

void EffectIndex::number_rows(const RegressionState& state, std::span<const LevelNumbers> numbers) {
  const Index root_column = state.kept_layout().first_slot();
  const bool weighted = !state.options.weights.empty();
  const std::size_t count = effects();
  parallel_for(lanes(), [&](std::size_t lane) {
    Buffer<std::byte> buffer;
    Buffer<std::uint32_t> own;
    Buffer<double> weights;
    Eigen::RowVectorXd column;
    KeyIndex known;
    const auto number_block = [&](const TableBlock& block, Index first) {
      column.resize(block.rows());
      for (std::size_t at = 0; at < count; ++at) {
        block.decode(to_index(plan.effects[at].effect), 0, column);
        std::uint32_t* out = &own[to_size(first) * count + at];
        for (const double key : column) {
          *out = at == 0 ? known.insert(key_bits(key))
                         : first_levels[at - 1] + numbers[at - 1].of(key);
          out += count;
        }
      }
      if (!weighted) return;
      block.decode(root_column, 0, column);
      as_vector(std::span{weights}).segment(first, block.rows()) = column.cwiseAbs2();
    };
    for (std::size_t at = first_buckets_[lane]; at < first_buckets_[lane + 1]; ++at) {
      known = {};
      for (std::size_t place = buckets[at].first_part; place < buckets[at].end_part; ++place) {
        Part& part = parts[place];
        own.resize((to_size(part.rows) + 1) * count);
        weights.resize(weighted ? to_size(part.rows) : 0);
        each_block(part, buffer, number_block);
        part.numbers = shelves_[lane].put(std::span{own}.first(to_size(part.rows) * count));
        if (weighted) part.weights = shelves_[lane].put(std::span{weights});
      }
      buckets[at].groups = static_cast<std::uint32_t>(known.size());
    }
  });
}

// A level that has the weight w in a group of weight W gets w (W - w) / W from it. That is taken
// for the group's majority. For any other it is at least w / 2, and w stands in for it.
void EffectIndex::weigh_groups() {
  const std::size_t count = effects();
  std::vector<Vector> diagonals(lanes());
  parallel_for(lanes(), [&](std::size_t lane) {
    Vector& own = diagonals[lane] = Vector::Zero(levels + 1);
    Rows rows;
    std::vector<double> weights;
    std::vector<Majority> majorities;
    const auto each_row = [&](const Bucket& bucket, const auto& visit) {
      for (const Part& part : parts_of(bucket)) {
        rows.load(part);
        for (Index row = 0; row < part.rows; ++row) {
          const std::uint32_t* const numbers = &rows.numbers[to_size(row) * count];
          visit(numbers, majorities.data() + numbers[0] * (count - 1), rows.weight(row));
        }
      }
    };
    for (std::size_t at = first_buckets_[lane]; at < first_buckets_[lane + 1]; ++at) {
      Bucket& bucket = buckets[at];
      weights.assign(bucket.groups + 1, 0);
      majorities.assign(weights.size() * (count - 1), {});
      each_row(bucket, [&](const std::uint32_t* numbers, Majority* majority, double weight) {
        weights[numbers[0]] += weight;
        for (std::size_t effect = 1; effect < count; ++effect)
          majority++->vote(numbers[effect], weight);
      });
      each_row(bucket, [&](const std::uint32_t* numbers, Majority* majority, double weight) {
        for (std::size_t effect = 1; effect < count; ++effect, ++majority) {
          const double outside = numbers[effect] == majority->level ? 0 : weight;
          majority->outside += outside;
          own(numbers[effect]) += outside;
        }
      });
      weights.back() = 0;
      for (double& weight : weights) weight = weight > 0 ? 1 / weight : 0;
      for (std::size_t place = 0; place < majorities.size(); ++place) {
        const Majority& majority = majorities[place];
        own(majority.level) +=
            majority.outside * std::max(0.0, 1 - majority.outside * weights[place / (count - 1)]);
      }
      bucket.inverse_weights = shelves_[lane].put(std::span{weights});
    }
  });
  diagonal = std::move(diagonals.front());
  for (const Vector& own : std::span{diagonals}.subspan(1)) diagonal += own;
  diagonal(levels) = 0;
}

}  // namespace weir
