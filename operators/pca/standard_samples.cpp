#include <limits>

#include <weir/operators/linalg/long_vector.hpp>
#include <weir/operators/pca/standard_samples.hpp>

namespace weir {

struct StandardSamples::FeatureSums {
  void add(const FeatureSums& more) {
    listed += more.listed;
    sum += more.sum;
    squares += more.squares;
  }

  double listed = 0;
  double sum = 0;
  double squares = 0;
};

namespace {

constexpr double no_clip = std::numeric_limits<double>::infinity();
// Centring cancels digits if the square of a mean is this many times the variance.
constexpr double large_mean = 100;

/// Calls `visit(record, value)` for each value of a block, with the record of its feature.
template <typename Record, typename Visit>
void each_by_feature(const Arrangement& arranged, RowList& rows, const Chunk& records,
                     const Visit& visit) {
  if (!arranged.transposed) {
    Record* const all = records.as<Record>().data();
    for (std::size_t at = 0; at < rows.values.size(); ++at)
      visit(all[rows.columns[at] - arranged.columns.first], rows.values[at]);
    return;
  }
  const std::size_t first = rows.ids.front() - arranged.rows.first;
  Buffer<std::remove_const_t<Record>> buffer;
  const std::span own = records.view(first, rows.ids.back() - rows.ids.front() + 1, buffer);
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    for (std::size_t at = rows.begin_of(row); at < rows.ends[row]; ++at)
      visit(own[rows.ids[row] - rows.ids.front()], rows.values[at]);
  }
  if constexpr (!std::is_const_v<Record>) records.write(first, own);
}

/// Those of columns are looked up at random, and those of rows in order.
template <typename Record>
Chunk make_records(const Arrangement& arranged, std::size_t count, const Workspace& workspace) {
  Chunk records = arranged.transposed ? make_chunk(workspace, count * sizeof(Record))
                                      : workspace.allocate(count * sizeof(Record));
  write_stretches<Record>(
      records, [](std::size_t, std::span<Record> own) { std::ranges::fill(own, Record{}); });
  return records;
}

}  // namespace

StandardSamples::StandardSamples(Arrangement arranged, double count, const PcaOptions& options,
                                 const Resolution& resolution, const Workspace& workspace)
    : arranged_{std::move(arranged)},
      count_{count},
      centre_{options.center},
      workspace_{workspace} {
  means = make_vector(workspace, features());
  variances = make_vector(workspace, features());
  scalings = make_chunk(workspace, features() * sizeof(Scaling));
  write_stretches<Scaling>(
      scalings, [](std::size_t, std::span<Scaling> own) { std::ranges::fill(own, Scaling{}); });
  measure();
  // Only a feature that is in every sample can be shifted, and only that can have so large a mean.
  if (has_large_means_) {
    rewrite(no_clip, [&](std::uint64_t, const FeatureSums& sums, double, const Scaling&) {
      return Scaling{sums.listed == count_ ? sums.sum / count_ : 0};
    });
  }
  range_.conclude(options.scale);
  if (options.scale) {
    const double clip = options.clip.value_or(no_clip);
    rewrite(clip,
            [&](std::uint64_t id, const FeatureSums& sums, double variance, const Scaling& so_far) {
              const double mean = centre_ ? sums.sum / count_ : 0;
              Scaling step{options.clip ? mean : 0,
                           resolution.unit_factor(id, so_far.centre + mean, variance)};
              if (sums.listed < count_) step.offset = step.before_offset(0, clip);
              return step;
            });
  }
  sums_ = {};
  Buffer<double> buffer;
  change_stretches<Scaling>(scalings, [&](std::size_t first, std::span<Scaling> own) {
    const std::span own_means = means.view(first, own.size(), buffer);
    for (std::size_t at = 0; at < own.size(); ++at) own[at].offset += own_means[at];
  });
}

std::size_t StandardSamples::features() const {
  return arranged_.transposed ? arranged_.rows.size : arranged_.columns.size;
}

Chunk StandardSamples::sums_by_feature() const {
  const std::size_t bytes = std::max<std::size_t>(features(), 1) * sizeof(FeatureSums);
  const Workspace lanes = workspace_.with_lanes(
      arranged_.transposed ? 1
                           : std::min(workspace_.free() / 4 / bytes,
                                      arranged_.store->totals().entries * sizeof(double) / bytes));
  std::vector<Chunk> sums(
      std::clamp<std::size_t>(arranged_.store->segment_count(), 1, lanes.lanes()));
  for (Chunk& own : sums) own = make_records<FeatureSums>(arranged_, features(), workspace_);
  sweep_rows(*arranged_.store, lanes, [&](std::size_t lane, RowList& rows, bool) {
    each_by_feature<FeatureSums>(arranged_, rows, sums[lane], [](FeatureSums& own, double value) {
      own.add({1, value, value * value});
    });
  });
  for (const Chunk& more : std::span{sums}.subspan(1)) {
    for (std::size_t at = 0; at < features(); ++at)
      sums.front().as<FeatureSums>()[at].add(more.as<FeatureSums>()[at]);
  }
  return sums.front();
}

void StandardSamples::measure() {
  sums_ = {};
  sums_ = sums_by_feature();
  range_ = {};
  total_variance = 0;
  std::vector<double> own_means;
  std::vector<double> own_variances;
  read_stretches<FeatureSums>(sums_, [&](std::size_t first, std::span<const FeatureSums> stretch) {
    own_means.clear();
    own_variances.clear();
    for (const FeatureSums& sums : stretch) {
      const double mean = own_means.emplace_back(centre_ ? sums.sum / count_ : 0);
      const double variance = (sums.squares - mean * sums.sum) / (count_ - 1);
      range_.add(variance, sums.sum);
      total_variance += own_variances.emplace_back(std::max(variance, 0.0));
      has_large_means_ |= sums.listed == count_ && mean * mean > large_mean * variance;
    }
    means.write(first, std::span{own_means});
    variances.write(first, std::span{own_variances});
  });
}

template <typename Choose>
void StandardSamples::rewrite(double clip, const Choose& choose) {
  Chunk steps = make_records<Scaling>(arranged_, features(), workspace_);
  Buffer<std::uint64_t> id_buffer;
  Buffer<FeatureSums> sum_buffer;
  Buffer<double> variance_buffer;
  change_stretches<Scaling>(scalings, [&](std::size_t first, std::span<Scaling> so_far) {
    const std::span ids = feature_ids().view(first, so_far.size(), id_buffer);
    const std::span sums = sums_.view(first, so_far.size(), sum_buffer);
    const std::span own_variances = variances.view(first, so_far.size(), variance_buffer);
    std::vector<Scaling> own(so_far.size());
    for (std::size_t at = 0; at < own.size(); ++at) {
      own[at] = choose(ids[at], sums[at], own_variances[at], so_far[at]);
      // Only the last step scales.
      so_far[at] = {so_far[at].centre + own[at].centre, own[at].factor, own[at].offset};
    }
    steps.write(first, std::span{own});
  });
  arranged_.store = rewrite_rows(
      *arranged_.store, workspace_, workspace_.free() / 2, [&](std::size_t, RowList& rows, bool) {
        each_by_feature<const Scaling>(arranged_, rows, steps, [&](const Scaling& step, double& x) {
          x = step.before_offset(x, clip) - step.offset;
        });
      });
  steps = {};
  measure();
}

}  // namespace weir
