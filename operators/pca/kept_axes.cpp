#include <cmath>
#include <limits>

#include <weir/operators/linalg/long_vector.hpp>
#include <weir/operators/pca/kept_axes.hpp>
#include <weir/operators/pca/sample_sums.hpp>
#include <weir/operators/pca/standard_samples.hpp>
#include <weir/operators/pca/transformed_samples.hpp>
#include <weir/operators/svd/gram_solver.hpp>

namespace weir {
namespace {

// Its sums in two lanes, its step, and the vectors of a product.
constexpr std::size_t bytes_per_feature = 128;
// Up to this order, the covariance lets a dense solver see all small components.
constexpr std::size_t always_formed = 600;

/// Rough times, in units of one scattered addition.
struct Costs {
  static constexpr double per_listed_value = 10;  // Sorting it for the covariance.
  static constexpr double per_dense_product = 1.0 / 30;
  static constexpr double per_held_cell = 1.0 / 6;
  static constexpr double per_swept_value = 1.5;
  static constexpr double least_products = 60;
  static constexpr double products_per_pair = 4;
};

bool prefers_covariance(const Arrangement& arranged, const PairOptions& options,
                        const Workspace& workspace) {
  const std::size_t order = arranged.columns.size;
  if (order == 0 ||
      order > PackedHermitian::order_for(static_cast<double>(workspace.free()) / 3, 1) ||
      !arranged.store->segments_with_partial_rows().empty())
    return false;
  if (order <= always_formed || options.which == Which::smallest) return true;
  const auto entries = static_cast<double>(arranged.store->totals().entries);
  const auto rows = static_cast<double>(std::max<std::uint64_t>(arranged.rows.size, 1));
  const double cells = square(static_cast<double>(order));
  const double forming = entries * Costs::per_listed_value +
                         rows * std::min(square(entries / rows), cells * Costs::per_dense_product);
  const double products =
      Costs::least_products + Costs::products_per_pair * static_cast<double>(options.count);
  return forming + products * cells * Costs::per_held_cell <
         products * entries * Costs::per_swept_value;
}

LongHermitian formed_covariance(const Arrangement& arranged, double count, bool centre,
                                const Workspace& workspace) {
  const std::size_t order = arranged.columns.size;
  const std::size_t bytes = PackedHermitian::row_start(order) * sizeof(double);
  const std::size_t waiting = std::min(workspace.free() / 4, 32_MiB);
  const Workspace::Lease kept = workspace.lease(bytes);
  const Workspace::Lease summing = workspace.lease(bytes + waiting);
  SampleSums sums{order, order, waiting};
  RowList rows;
  arranged.store->each_block([&](const Block& block, std::uint64_t /*first_entry*/) {
    if (block.has_names()) return;
    workspace.check_in();
    RowBlock{block}.decode(block.weight(), rows);
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      for (std::size_t at = rows.begin_of(row); at < rows.ends[row]; ++at)
        sums.push(static_cast<std::uint32_t>(rows.columns[at] - arranged.columns.first),
                  rows.values[at]);
      sums.end_sparse();
    }
  });
  const auto covariance = std::make_shared<PackedHermitian>(order, 1);
  to_covariance(*covariance, sums.total(*covariance), count, centre);
  const auto multiply = [covariance, kept](const Chunk& x, const Chunk& y) {
    Buffer<double> buffer;
    const Vector image = covariance->times(as_vector(x.view(0, covariance->order(), buffer)));
    y.write(0, std::span{image.data(), covariance->order()});
  };
  return {to_index(order), 1, multiply, true};
}

/// The products of W, whichever way it lies. Transposed, it has one more sample without entries,
/// which stands for all of those.
class SampleProducts {
 public:
  SampleProducts(const StandardSamples& samples, double count, const Workspace& workspace)
      : matrix{samples.arranged().store,
               samples.arranged().rows,
               {samples.arranged().columns.first,
                samples.arranged().columns.size + (samples.arranged().transposed ? 1 : 0)},
               workspace},
        transposed_{samples.arranged().transposed},
        means_{samples.means},
        count_{count},
        workspace_{workspace} {}

  /// W x
  [[nodiscard]] Chunk times(const Chunk& x) const {
    Chunk image = make_vector(workspace_, (transposed_ ? matrix.columns() : matrix.rows()).size);
    if (transposed_) {
      matrix.transposed_times(x, image);
    } else {
      matrix.times(x, image);
    }
    return image;
  }

  /// y = (WᵀW - n m mᵀ) x / (n - 1)
  void covariance_times(const Chunk& x, const Chunk& y) const {
    if (transposed_) {
      matrix.times(times(x), y);
    } else {
      matrix.gram_times(x, y);
    }
    const double along = count_ * dot(means_, x);
    change_beside(means_, y, [&](const VectorIn& means, VectorOut own) {
      own = (own - along * means) / (count_ - 1);
    });
  }

  RowMatrix matrix;

 private:
  bool transposed_;
  Chunk means_;
  double count_;
  const Workspace& workspace_;
};

/// With fewer samples than features, Lanczos runs on the samples' side. Centring there takes out
/// the direction in which all samples are alike.
Axes axes_by_samples(const RowMatrix& matrix, double count, bool centre, const PairOptions& options,
                     const Workspace& workspace) {
  const std::size_t listed = matrix.columns().size - 1;
  Chunk alike;
  if (centre) {
    fill(alike = make_vector(workspace, listed + 1), 1 / std::sqrt(count));
    const double others = std::sqrt(1 - static_cast<double>(listed) / count);
    alike.write(listed, std::span{&others, 1});
  }
  SingularVectors found = top_singular_vectors(matrix, options, workspace, alike);
  Pairs& pairs = found.verdicts.pairs;
  // The rank is at most the number of samples.
  while (found.verdicts.noise_floor == 0 &&
         pairs.size() < std::min<std::size_t>(options.count, matrix.rows().size)) {
    pairs.push_back({.status = Status::exact, .rank = pairs.size() + 1});
    found.over_rows.push_back(orthogonal_vector(found.over_rows, matrix.rows().size, workspace));
  }
  Axes axes{.interrupted = found.interrupted, .note = found.note};
  for (std::size_t at = 0; at < pairs.size(); ++at) {
    Eigenpair& pair = pairs[at];
    pair.value_error *= (2 * pair.value + pair.value_error) / (count - 1);
    pair.value *= pair.value / (count - 1);
    axes.columns.push_back({found.over_rows[at]});
  }
  axes.verdicts = {std::move(pairs), square(found.verdicts.noise_floor) / (count - 1)};
  return axes;
}

/// The scores of the samples that have entries, of those that have none, and NaN for dropped ones.
auto scorer(std::shared_ptr<const SampleProducts> products, const StandardSamples& samples,
            const Chunk& dropped, IdRange all, const Workspace& workspace) {
  return [products = std::move(products), means = samples.means, ids = samples.sample_ids(),
          dropped, all, &workspace](const Chunk& direction) {
    const Chunk listed = products->times(direction).slice(0, ids.size());
    Chunk scores =
        length_of(listed) == all.size ? listed : spread_out(listed, ids, all, 0, workspace);
    const double centre = dot(means, direction);
    change_stretches(scores,
                     [&](std::size_t, std::span<double> own) { as_vector(own).array() -= centre; });
    if (dropped.size() == 0) return scores;
    const Chunk missing = make_chunk(workspace, dropped.size());
    fill(missing, std::numeric_limits<double>::quiet_NaN());
    axpy(1, spread_out(missing, dropped, all, 0, workspace), scores);
    return scores;
  };
}

}  // namespace

IdRange scored_samples(const SampleStore& kept) {
  const SampleNumbers& numbers = kept.numbers();
  if (numbers.rows() == numbers.size()) return {numbers.first_id(), numbers.size()};
  return {numbers.first_id(), kept.entries().totals().rows.highest - numbers.first_id() + 1};
}

Axes kept_axes(const PcaState& state, const PairOptions& options, const Workspace& workspace,
               Components& result) {
  TransformedSamples transformed = transform_samples(state, workspace);
  result.dropped_rows = state.earlier_dropped_rows + length_of<std::uint64_t>(transformed.dropped);
  result.rows = state.kept->numbers().rows() - length_of<std::uint64_t>(transformed.dropped);
  if (state.options.variable > 0) result.variable_features = transformed.selected.size();
  require_two_rows(result.rows);
  const auto count = static_cast<double>(result.rows);

  Arrangement arranged = arrange(std::exchange(transformed.store, nullptr),
                                 {.may_transpose = options.which != Which::smallest,
                                  .by_degree = false,
                                  .bytes_per_column = bytes_per_feature,
                                  .declared_columns = transformed.columns},
                                 workspace);
  if (!transformed.selected.empty()) {
    change_stretches<std::uint64_t>(arranged.transposed ? arranged.row_ids : arranged.column_ids,
                                    [&](std::size_t, std::span<std::uint64_t> ids) {
                                      for (std::uint64_t& id : ids) id = transformed.selected[id];
                                    });
  }
  const bool centre = state.options.center;
  const StandardSamples samples{std::move(arranged), count, state.options, state.resolution(),
                                workspace};
  const auto products = std::make_shared<const SampleProducts>(samples, count, workspace);
  const auto covariance_times = [products](const Chunk& x, const Chunk& y) {
    products->covariance_times(x, y);
  };

  Axes axes;
  if (samples.arranged().transposed) {
    axes = axes_by_samples(products->matrix, count, centre, options, workspace);
    axes.covariance = covariance_times;
  } else {
    const std::size_t order = samples.arranged().columns.size;
    const LongHermitian covariance =
        prefers_covariance(samples.arranged(), options, workspace)
            ? formed_covariance(samples.arranged(), count, centre, workspace)
            : LongHermitian{to_index(order), 1, covariance_times, true};
    Vector variances(order <= always_formed ? order : 0);
    samples.variances.read(0, std::span{variances.data(), to_size(variances.size())});
    axes = exact_axes(covariance, variances, options, workspace);
  }
  axes.ids = samples.feature_ids();
  axes.scalings = samples.scalings;
  axes.total_variance = samples.total_variance;
  axes.scores =
      scorer(products, samples, transformed.dropped, scored_samples(*state.kept), workspace);
  return axes;
}

}  // namespace weir
