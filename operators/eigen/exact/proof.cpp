#include <algorithm>
#include <bit>
#include <complex>

#include <weir/engine/widest.hpp>
#include <weir/operators/eigen/exact/proof.hpp>

// With the proposed rows first, A = [H Eᴴ; E C]. Let θ₁, θ₂, ... be the eigenvalues of H in order,
// ‖E‖ ≤ e and ‖C‖ ≤ c. By Cauchy's interlacing and by Courant and Fischer,
//
//     θᵢ ≤ λᵢ(A) ≤ λ_max [θᵢ e; e c] = θᵢ + 2e² / (g + √(g² + 4e²)),  where g = θᵢ - c.
//
// The sweep gathers H and E whole. c is the largest sum of magnitudes in a row of C (Gershgorin),
// where rows may share a cell.
namespace weir {
namespace {

constexpr double widest_proved_error = 0.01;
constexpr std::size_t most_support = 16384;
// A row joins the support if its mass is this share of the last wanted eigenvalue, or if a proposed
// vector has this weight there.
constexpr double least_row_mass = 1.0 / 32;
constexpr double least_weight = 1e-3;
constexpr std::size_t least_cells = 1U << 14U;
// Cells are so many that the mean of their sums is this share of the last wanted eigenvalue.
constexpr double mean_cell_mass = 0.5;

/// An entry of L.
struct Gathered {
  std::uint64_t row;
  std::uint64_t column;
  std::complex<double> value;
};

class TooManyEntries : public std::exception {};

/// The proposed ids, behind a filter that turns nearly all others away from the first cache.
class Support {
 public:
  void add(std::uint64_t id) {
    ids_.insert(id);
    filter_[bit_of(hash(id)) / 64] |= std::uint64_t{1} << (bit_of(hash(id)) % 64);
  }

  static std::uint64_t hash(std::uint64_t id) { return id * 0x9e3779b97f4a7c15U; }

  /// 1 or 0.
  [[nodiscard]] std::uint64_t may_contain(std::uint64_t hashed) const {
    return filter_[bit_of(hashed) / 64] >> (bit_of(hashed) % 64) & 1U;
  }

  [[nodiscard]] bool contains(std::uint64_t id) const { return ids_.find(id) != KeyIndex::absent; }

 private:
  static constexpr unsigned filter_bits = 18;
  static std::uint64_t bit_of(std::uint64_t hashed) { return hashed >> (64 - filter_bits); }

  KeyIndex ids_;
  std::vector<std::uint64_t> filter_ = std::vector<std::uint64_t>((1U << filter_bits) / 64);
};

Support choose_support(const Summary& proposer, const Pairs& proposal, double last) {
  const HalfEntries kept = proposer.core.value().kept();
  KeyIndex rows;
  std::vector<Candidate> masses;
  for (std::size_t at = 0; at < kept.size(); ++at) {
    for (const std::uint64_t key : {kept.entries[at].row, kept.entries[at].column}) {
      if (proposer.core->masses().cell(key).all.value() - proposer.core->masses().background() <
          least_row_mass * last / 2)
        continue;
      const std::uint32_t place = rows.insert(key);
      if (place == masses.size()) masses.push_back({key, 0});
      masses[place].weight += kept.magnitude(at);
    }
  }
  std::erase_if(masses, [&](const Candidate& row) { return row.weight < least_row_mass * last; });
  std::ranges::stable_sort(masses, std::greater{}, &Candidate::weight);
  masses.resize(std::min(masses.size(), most_support));

  Support support;
  for (const Candidate& row : masses) support.add(proposer.keys.id(row.key));
  for (const Eigenpair& pair : proposal) {
    for (std::size_t at = 0; at < pair.ids.size(); ++at) {
      const double imaginary = pair.weights_imag.empty() ? 0 : pair.weights_imag[at];
      if (std::hypot(pair.weights[at], imaginary) >= least_weight)
        support.add(proposer.keys.id(pair.ids[at]));
    }
  }
  return support;
}

/// What one lane of the sweep finds.
struct Findings {
  void take(const EntryList& list, const Support& support, std::size_t most_gathered) {
    const auto shift = static_cast<unsigned>(64 - std::countr_zero(row_sums.size()));
    double* const sums = row_sums.data();
    for (std::size_t at = 0; at < list.entries.size(); ++at) {
      const Entry entry = list.entries[at];
      const double imaginary = list.imaginary.empty() ? 0 : list.imaginary[at];
      const std::uint64_t row = Support::hash(entry.row);
      const std::uint64_t column = Support::hash(entry.column);
      if ((support.may_contain(row) | support.may_contain(column)) != 0 &&
          (support.contains(entry.row) || support.contains(entry.column))) {
        if (gathered.size() == most_gathered) throw TooManyEntries{};
        gathered.push_back({entry.row, entry.column, {entry.value, imaginary}});
        continue;
      }
      const double magnitude = std::abs(entry.value) + std::abs(imaginary);
      sums[row >> shift] += magnitude;
      sums[column >> shift] += magnitude;
    }
  }

  PageArray<double> row_sums;
  std::vector<Gathered> gathered{};
};

struct Partition {
  EntryList inner;              // Of H's half.
  std::vector<Gathered> cross;  // Of E, by rising row.
  double outer_norm = 0;        // c
};

void add_up_repeats(std::vector<Gathered>& entries) {
  const auto position = [](const Gathered& entry) { return std::pair{entry.row, entry.column}; };
  std::ranges::stable_sort(entries, {}, position);
  std::size_t kept = 0;
  for (const Gathered& entry : entries) {
    if (kept > 0 && position(entries[kept - 1]) == position(entry)) {
      entries[kept - 1].value += entry.value;
    } else {
      entries[kept++] = entry;
    }
  }
  entries.resize(kept);
}

Partition sweep(const EntryStore& store, const HalfRule& rule, const Support& support,
                std::size_t cells, std::size_t gathered_bytes, const Workspace& workspace) {
  std::vector<Findings> lanes;
  while (lanes.size() < workspace.lanes()) lanes.push_back({PageArray<double>{cells}});
  // A vector may be twice its size, and all are copied once more.
  const std::size_t most_gathered = gathered_bytes / (3 * sizeof(Gathered)) / lanes.size();
  store.sweep_entries(workspace,
                      [&](std::size_t lane, EntryList& list, Symmetry symmetry, std::uint64_t) {
                        run_widest([&] {
                          rule.apply(list, symmetry);
                          lanes[lane].take(list, support, most_gathered);
                        });
                      });

  Partition parts;
  for (Findings& lane : lanes) {
    if (&lane != lanes.data())
      as_vector(lanes[0].row_sums.span()) += as_vector(lane.row_sums.span());
    for (const auto& [row, column, value] : std::exchange(lane.gathered, {})) {
      if (!support.contains(row)) {
        parts.cross.push_back({row, column, value});
      } else if (!support.contains(column)) {
        parts.cross.push_back({column, row, std::conj(value)});
      } else {
        parts.inner.entries.push_back({row, column, value.real()});
        if (rule.complex) parts.inner.imaginary.push_back(value.imag());
      }
    }
  }
  add_up_repeats(parts.cross);
  parts.outer_norm = as_vector(lanes[0].row_sums.span()).maxCoeff();
  return parts;
}

/// ‖E‖ ≤ √(‖E‖₁ ‖E‖∞), and ‖E‖ ≤ ‖E‖_F.
double cross_norm(std::span<const Gathered> cross) {
  KeyIndex columns;
  std::vector<double> column_sums{0};
  double row_sum = 0;
  double largest_row_sum = 0;
  double frobenius = 0;
  for (std::size_t at = 0; at < cross.size(); ++at) {
    if (at > 0 && cross[at].row != cross[at - 1].row) row_sum = 0;
    row_sum += std::abs(cross[at].value);
    frobenius = std::hypot(frobenius, std::abs(cross[at].value));
    largest_row_sum = std::max(largest_row_sum, row_sum);
    const std::uint32_t column = columns.insert(cross[at].column);
    column_sums.resize(columns.size());
    column_sums[column] += std::abs(cross[at].value);
  }
  return std::min(frobenius, std::sqrt(largest_row_sum) * std::sqrt(std::ranges::max(column_sums)));
}

/// ‖E z‖ for each eigenvector z of H: what its residual on the whole matrix has beyond that on H.
Vector cross_residuals(std::span<const Gathered> cross, const StoredSpectrum& inner, bool complex) {
  const std::span ids = inner.ids.as<std::uint64_t>();
  const Vector& values = inner.spectrum.values;
  Eigen::VectorXcd image = Eigen::VectorXcd::Zero(values.size());
  Vector squares = Vector::Zero(values.size());
  for (std::size_t at = 0; at < cross.size(); ++at) {
    const auto place = to_size(std::ranges::lower_bound(ids, cross[at].column) - ids.begin());
    for (Index pair = 0;
         pair < values.size() && place < ids.size() && ids[place] == cross[at].column; ++pair) {
      const std::span z = inner.spectrum.vectors[to_size(pair)].as<double>();
      image(pair) += cross[at].value / values(pair) *
                     std::complex{z[place], complex ? z[ids.size() + place] : 0};
    }
    if (at + 1 < cross.size() && cross[at + 1].row == cross[at].row) continue;
    squares += image.cwiseAbs2();
    image.setZero();
  }
  return squares.cwiseSqrt().cwiseProduct(values.cwiseAbs());
}

std::optional<StoredSpectrum> bound(Partition parts, const HalfRule& rule,
                                    const PairOptions& options, const Workspace& workspace) {
  EntryStore store{workspace.free(), nullptr};
  append_halves(store, rule, parts.inner);
  PairOptions quiet = options;
  quiet.watch = nullptr;
  quiet.tolerance.reset();
  if (options.which == Which::magnitude) ++quiet.count;
  StoredSpectrum found = solve_tiled(store, rule, RowNumbers{store, workspace}, quiet, workspace);
  LongSpectrum& spectrum = found.spectrum;
  if (!spectrum.converged || to_size(spectrum.values.size()) < options.count) return std::nullopt;

  const double e = cross_norm(parts.cross);
  const auto count = to_index(options.count);
  const auto upper_bound = [&](Index at) {
    const bool known = at < spectrum.values.size();
    const double size =
        known ? sort_key(spectrum.values(at), options.which) + spectrum.residuals(at) : 0;
    const double gap = std::abs(size - parts.outer_norm);
    return std::max(size, parts.outer_norm) + 2 * e * (e / (gap + std::hypot(gap, 2 * e)));
  };
  const Vector outside = cross_residuals(parts.cross, found, rule.complex);
  const double allowed = std::min(widest_proved_error, options.tolerance.value_or(1));
  Vector errors(count);
  for (Index at = 0; at < count; ++at) {
    const double size = sort_key(spectrum.values(at), options.which);
    const double residual = std::hypot(spectrum.residuals(at), outside(at));
    errors(at) = upper_bound(at) - size;
    if (!(size > parts.outer_norm && errors(at) <= allowed * size && residual <= allowed * size))
      return std::nullopt;
    // By magnitude, no later value that may have the other sign must be able to overtake this one.
    if (options.which == Which::magnitude) {
      for (Index later = at + 1; later <= count; ++later) {
        const bool same_sign = later < count && spectrum.values(later) * spectrum.values(at) > 0;
        if (!same_sign && upper_bound(later) >= size) return std::nullopt;
      }
    }
  }
  spectrum.values.conservativeResize(count);
  spectrum.residuals = errors;
  return found;
}

}  // namespace

std::optional<StoredSpectrum> prove(const EntryStore& store, const HalfRule& rule,
                                    const Summary& proposer, const Pairs& proposal,
                                    const PairOptions& options, const Workspace& workspace) {
  if (proposal.size() < options.count ||
      std::ranges::count(proposal, Status::unresolved, &Eigenpair::status) > 0)
    return std::nullopt;
  const double last = sort_key(proposal.back().value, options.which);
  const std::size_t third = workspace.free() / 3;
  const double needed = proposer.core.value().masses().total / (mean_cell_mass * last);
  if (!(last > 0 && 4 * sizeof(double) * needed <= static_cast<double>(third))) return std::nullopt;
  const std::size_t cells = std::bit_ceil(std::max(least_cells, static_cast<std::size_t>(needed)));

  // Each lane has cells of its own, so the more cells, the fewer lanes.
  const Workspace sweeping = workspace.with_lanes(third / (cells * sizeof(double)));
  try {
    return bound(
        sweep(store, rule, choose_support(proposer, proposal, last), cells, third, sweeping), rule,
        options, Workspace{third});
  } catch (const TooManyEntries&) {
    return std::nullopt;
  } catch (const BudgetError&) {
    return std::nullopt;
  }
}

}  // namespace weir
