#include <algorithm>

#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/core_matrix.hpp>
#include <weir/operators/eigen/core_solver.hpp>

namespace weir {
namespace {

// The sine of the largest angle by which the missing entries may have turned a vector.
constexpr double widest_turn = 0.35;

constexpr Index outer_buckets = 4096;

/// What the entries E that the matrix lacks do to one of its eigenvectors z.
struct Disturbance {
  double lowest = 0;  ///< An interval for zᴴEz, and the best guess in it.
  double highest = 0;
  double shift = 0;
  double pull = 0;  ///< ‖Ez‖², less its part along z.
};

/// Bounds the effect of the spilled entries in two ways, from row masses and from the sketch.
class SpilledPart {
 public:
  explicit SpilledPart(const Summary& summary)
      : core_{*summary.core},
        sketch_{summary.main},
        bias_{sketch_.bias()},
        norm_{sketch_.empty() ? 0 : sketch_.matrix().norm(bias_)} {
    const auto cells = core_.masses().cells();
    const auto count = static_cast<double>(cells.size());
    for (const auto& cell : cells) background_ += cell.spilled.value() / count;
    // Heavy rows lie above the mean, so the spread of the background shows below it.
    for (const auto& cell : cells)
      variance_ += 2 * square(std::min(0.0, cell.spilled.value() - background_)) / count;
  }

  [[nodiscard]] Disturbance disturbance(std::span<const std::uint64_t> keys,
                                        const Vector& kept_masses, double value,
                                        const VectorIn& z) const {
    if (sketch_.empty()) return {};
    // |zᴴEz| ≤ Σ |zᵢ|² (spilled mass of row i), since |zᵢzⱼ| ≤ (|zᵢ|² + |zⱼ|²) / 2. That is far too
    // much for a hub, whose entries lead to small coordinates: its kept mass yields only λ, and
    // the spilled entries, being the lighter ones, are taken to yield at most 1.5 times as much.
    const double whole_mass = spilled_mass(keys, kept_masses, z, [](std::size_t) { return 1.0; });
    const double aligned_mass = spilled_mass(keys, kept_masses, z, [&](std::size_t row) {
      return std::min(1.0, 1.5 * std::abs(value) / kept_masses(to_index(row)));
    });
    const double scatter =
        2 * std::sqrt(2 * whole_mass * core_.typical_spill()) * z.cwiseAbs2().norm();
    const double mass = std::min(whole_mass, aligned_mass + scatter);

    const auto rows = static_cast<double>(sketch_.rows());
    const Vector y = sketch_.measure(keys, z).normalized();
    Vector image = sketch_.matrix().times(y) - bias_ * y;
    const double seen = y.dot(image);
    image -= seen * y;
    const double noise = square(norm_) / rows;
    const double excess = image.squaredNorm() - noise;
    const double coherent = excess > 5 * noise * std::sqrt(2 / rows) ? excess : 0;
    const double spread = 2.5 * std::sqrt((2 * noise + 4 * coherent + 2 * square(seen)) / rows);

    Disturbance effect{.lowest = std::max(-mass, seen - spread),
                       .highest = std::min(mass, seen + spread),
                       .pull = std::max(coherent, whole_mass * core_.typical_spill())};
    if (effect.lowest > effect.highest) {
      effect.lowest = std::min(-mass, seen - spread);
      effect.highest = std::max(mass, seen + spread);
    }
    // The sketch's reading is mostly noise, and moves the value only where it is significant.
    if (std::abs(seen) > 1.5 * spread)
      effect.shift = std::clamp(seen, effect.lowest, effect.highest);
    return effect;
  }

 private:
  /// An upper estimate of Σ |zᵢ|² share(i) (spilled mass of row i), from cells that rows share.
  template <typename ShareOf>
  [[nodiscard]] double spilled_mass(std::span<const std::uint64_t> keys, const Vector& kept_masses,
                                    const VectorIn& z, const ShareOf& share) const {
    double shared = 0;
    double unkept = 0;
    double weights = 0;
    double squares = 0;
    for (Index at = 0; at < z.size(); ++at) {
      const std::size_t row = to_size(at) % keys.size();
      const double weight = square(z(at)) * share(row);
      shared += weight * core_.masses().cell(keys[row]).spilled.value();
      unkept += weight * (core_.masses().cell(keys[row]).all.value() - kept_masses(to_index(row)));
      weights += weight;
      squares += square(weight);
    }
    // The first reading is low, because rows that share a heavy cell are kept along with it. The
    // second is high, because a row whose cell is heavy by chance is more likely to be kept.
    const double low = std::max(0.0, shared - weights * background_);
    const double own =
        low + std::max(0.0, unkept - weights * core_.masses().background() - low) / 3;
    return std::min(shared, own + 2 * std::sqrt(variance_ * squares));
  }

  const HeavyCore& core_;
  const LinearSketch& sketch_;
  double bias_;
  double norm_;
  double background_ = 0;
  double variance_ = 0;
};

/// ‖Ez‖² for the kept entries that lead out of the matrix, whose rows are hashed into buckets.
Vector pull_of_outer_entries(const HalfEntries& kept, const CoreMatrix& matrix,
                             const Matrix& vectors) {
  constexpr Index buckets = outer_buckets;
  const Index size = to_index(matrix.rows().size());
  const bool complex = vectors.rows() > size;
  const Matrix by_row = vectors.transpose();
  const std::size_t tasks = std::min<std::size_t>(
      kept.size() / 65536 + 1, to_size(32 / std::max<Index>(vectors.cols(), 1)) + 1);
  std::vector<Matrix> sums(tasks, Matrix::Zero(vectors.cols(), 2 * buckets));
  parallel_for(tasks, [&](std::size_t task) {
    Matrix& images = sums[task];
    const Share share{kept.size(), task, tasks};
    for (std::size_t at = share.begin; at < share.end; ++at) {
      const auto [row, column] = matrix.places(at);
      if ((row == KeyIndex::absent) == (column == KeyIndex::absent)) continue;
      const bool row_outside = row == KeyIndex::absent;
      const std::uint64_t key = row_outside ? kept.entries[at].row : kept.entries[at].column;
      const Index inside = row_outside ? column : row;
      const double sign = (key & buckets) != 0 ? -1 : 1;
      const double real = sign * kept.entries[at].value;
      const auto bucket = to_index(key % buckets);
      images.col(bucket) += real * by_row.col(inside);
      if (!complex) continue;
      const double imaginary = (row_outside ? sign : -sign) * kept.imaginary[at];
      images.col(bucket) -= imaginary * by_row.col(size + inside);
      images.col(buckets + bucket) +=
          real * by_row.col(size + inside) + imaginary * by_row.col(inside);
    }
  });
  for (std::size_t task = 1; task < tasks; ++task) sums[0] += sums[task];
  return sums[0].rowwise().squaredNorm();
}

Eigenpair judge(const Spectrum& spectrum, Index at, const Disturbance& effect,
                const CoreMatrix& matrix, const PairOptions& options) {
  const double kept_value = spectrum.values(at);
  // Ez points into the bulk of the spectrum, which lies round the mean of the diagonal.
  const double centre = matrix.mean_diagonal() * kept_value > 0 ? matrix.mean_diagonal() : 0;
  const double gap = std::abs(kept_value + effect.shift) - std::abs(centre);
  const double turn = gap > 0 ? std::sqrt(effect.pull) / gap : 1;
  const double second_order = gap > 0 ? (std::hypot(gap, 2 * std::sqrt(effect.pull)) - gap) / 2 : 0;
  const double value = kept_value + effect.shift + std::copysign(second_order, kept_value);
  const double error = std::max(effect.highest - effect.shift, effect.shift - effect.lowest) +
                       2 * second_order + spectrum.residuals(at);

  // In a continuum of eigenvalues, the slightest disturbance picks other vectors.
  const double last = spectrum.values(spectrum.values.size() - 1);
  const bool crowded = spectrum.values.size() < to_index(matrix.rows().size()) &&
                       merit(kept_value, options.which) - merit(last, options.which) < 0.1 * gap &&
                       turn > 0.05;
  const bool resolved = merit(value, options.which) > 0 && turn <= widest_turn &&
                        error <= widest_error * gap && !crowded;
  return sparse_pair(resolved ? Status::resolved : Status::unresolved, value, error,
                     matrix.rows().keys(), spectrum.vectors.col(at), options.sparsity);
}

void add_entries(LinearSketch& sketch, const HalfEntries& kept, const CoreMatrix& matrix,
                 bool held) {
  HalfEntryList block{!kept.imaginary.empty()};
  for (std::size_t at = 0; at < kept.size(); ++at) {
    if (matrix.holds(at) == held) block.push(kept.entries[at], kept.imaginary_at(at));
    if (block.size() < 16384 && at + 1 < kept.size()) continue;
    sketch.add(block.view());
    block.resize(0);
  }
}

/// Looks in the sketch of all that the matrix lacks for eigenvalues that belong among the pairs.
void add_missed(CoreAnswer& answer, const LinearSketch& lacking, const CoreMatrix& matrix,
                const Spectrum& spectrum, const PairOptions& options) {
  const auto planes = to_index(lacking.matrix().planes());
  Matrix known(planes * to_index(lacking.rows()), spectrum.values.size());
  for (Index at = 0; at < known.cols(); ++at) {
    Vector y = lacking.measure(matrix.rows().keys(), spectrum.vectors.col(at));
    project_out(known.leftCols(at), planes, y);
    known.col(at) = y.normalized();
  }
  const double bias = lacking.bias();
  const double norm = lacking.matrix().norm(bias);
  answer.noise_floor = noise_floor(norm, lacking.rows());
  const Hermitian remainder{to_index(lacking.rows()), planes,
                            [&](const VectorIn& x, VectorOut image) {
                              Vector y = x;
                              project_out(known, planes, y);
                              y = lacking.matrix().times(y) - bias * y;
                              project_out(known, planes, y);
                              image = y;
                            }};
  add_unexplained(answer.pairs, remainder, norm, options);
}

/// Solves on as many of the kept entries as fit `bytes`. Gives nothing if the others could draw
/// more than `most_outer_share` of a vector's energy off.
std::optional<CoreAnswer> solve_part(const Summary& summary, const RowRanking& ranking,
                                     std::size_t bytes, double most_outer_share,
                                     const PairOptions& options) {
  const HeavyCore& core = *summary.core;
  const Index count = to_index(options.count + spare_pairs);
  // Long lists of coordinates take as much for each row as several more vectors would.
  const bool long_lists =
      options.sparsity > bytes / 16 / bytes_per_listed_coordinate / options.count;
  const std::size_t vectors =
      to_size(lanczos_vectors(count)) +
      (long_lists ? options.count * bytes_per_listed_coordinate / sizeof(double) : 0);
  const CoreMatrix matrix =
      CoreMatrix::of_heavy_rows(core.kept(), ranking, {bytes, vectors, summary.complex});
  const Spectrum spectrum = extreme_eigenpairs(matrix.as_operator(), {.count = count,
                                                                      .which = options.which,
                                                                      .tolerance = 1e-3,
                                                                      .rough = spare_pairs,
                                                                      .patience = 150});
  const Vector outer_pulls = pull_of_outer_entries(core.kept(), matrix, spectrum.vectors);
  for (Index at = 0; at < std::min(outer_pulls.size(), to_index(options.count)); ++at) {
    if (outer_pulls(at) / square(spectrum.values(at)) > most_outer_share) return std::nullopt;
  }

  const SpilledPart spilled_part{summary};
  Vector kept_masses;
  CoreAnswer answer{.pairs = Pairs(to_size(spectrum.values.size())), .whole = summary.main.copy()};
  parallel_for(2, [&](std::size_t task) {
    task == 0 ? void(kept_masses = matrix.row_masses(core.kept()))
              : add_entries(*answer.whole, core.kept(), matrix, false);
  });
  parallel_for(answer.pairs.size(), [&](std::size_t task) {
    const auto at = to_index(task);
    Disturbance effect = spilled_part.disturbance(matrix.rows().keys(), kept_masses,
                                                  spectrum.values(at), spectrum.vectors.col(at));
    effect.pull += outer_pulls(at);
    answer.pairs[task] = judge(spectrum, at, effect, matrix, options);
  });

  add_missed(answer, *answer.whole, matrix, spectrum, options);
  const auto sharp = [](const Eigenpair& pair) {
    return pair.status == Status::resolved && pair.value_error <= 0.03 * std::abs(pair.value);
  };
  if (answer.pairs.size() == options.count && std::ranges::all_of(answer.pairs, sharp)) {
    answer.whole.reset();
    return answer;
  }
  add_entries(*answer.whole, core.kept(), matrix, true);
  const double background = core.masses().background();
  for (const std::uint64_t key : matrix.rows().keys()) {
    answer.candidates.push_back(
        {key, std::max(0.0, core.masses().cell(key).all.value() - background)});
  }
  return answer;
}

}  // namespace

std::size_t workspace_for_few_rows(const Summary& summary, const PairOptions& options) {
  return CoreMatrix::bytes_for_places(summary.core->kept().size()) + 8_MiB +
         options.count * 200_KiB;
}

CoreAnswer solve_core(const Summary& summary, const PairOptions& wanted) {
  const HeavyCore& core = *summary.core;
  std::size_t bytes = wanted.workspace - std::min(wanted.workspace / 2, core.names().bytes());
  // What the pairs take beside their vectors. Those that do not fit stay unresolved.
  PairOptions options = wanted;
  const auto bytes_beside = [&] {
    return projection_bytes(usual_basis(to_index(options.count + spare_pairs))) +
           options.count * (2 * outer_buckets + 6 * summary.main.rows()) * sizeof(double);
  };
  while (options.count > 1 && bytes_beside() > bytes / 3) --options.count;
  bytes -= std::min(bytes / 3, bytes_beside());
  // The heaviest few rows often hold the answer. That is certain if it stands above the noise
  // floor, and the other kept entries barely touch it.
  const RowRanking ranking{core};
  const std::size_t few_bytes = workspace_for_few_rows(summary, options);
  if (bytes > 2 * few_bytes) {
    auto answer = solve_part(summary, ranking, few_bytes, 1e-4, options);
    const auto clear = [&](const Eigenpair& pair) {
      return pair.status == Status::resolved && std::abs(pair.value) > 1.5 * answer->noise_floor;
    };
    if (answer && answer->pairs.size() == options.count &&
        std::ranges::all_of(answer->pairs, clear))
      return *std::move(answer);
  }
  return solve_part(summary, ranking, bytes, std::numeric_limits<double>::infinity(), options)
      .value();
}

}  // namespace weir
