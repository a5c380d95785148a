#include <algorithm>
#include <map>

#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/sketch/bit_tests.hpp>

namespace weir {
namespace {

// Shares of the largest reading, and of a bucket's energy, that count as rounding.
constexpr double negligible_reading = 1e-11;
constexpr double negligible_company = 1e-6;
// The median of a key's buckets must confirm this share of the one that it was found in.
constexpr double least_confirmed = 0.5;

// The signs of eight tests for each byte of a key.
constexpr auto byte_signs = [] {
  std::array<std::array<double, 8>, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte) {
    for (std::size_t bit = 0; bit < 8; ++bit) table[byte][bit] = (byte >> bit & 1U) != 0 ? 1 : -1;
  }
  return table;
}();

}  // namespace

BitTests::BitTests(std::size_t buckets, const Measurement& measurement)
    : measurement_{measurement}, buckets_{buckets}, cells_{repeats * buckets_ * folds * tests} {}

BitTests::Pattern BitTests::pattern(std::uint64_t key) {
  Pattern signs;
  for (std::size_t byte = 0; byte < 8; ++byte)
    std::ranges::copy(byte_signs[key >> (8 * byte) & 0xffU], signs.data() + 8 * byte);
  signs(tests - 1) = 1;
  return signs;
}

BitTests::Place BitTests::place(std::uint64_t key, std::size_t repeat) const {
  const std::uint64_t bits = mix(key ^ mix(repeat + 1));
  return {to_index(repeat * buckets_ + scale_bits(bits, buckets_)), bits >> 63U != 0 ? -1.0 : 1.0};
}

void BitTests::add(const HalfEntries& half) {
  constexpr std::size_t bucket_lead = 3;
  parallel_for(repeats, [&](std::size_t repeat) {
    const auto target = [&](std::uint64_t row, std::uint64_t column, double& weight) {
      const Place at = place(row, repeat);
      const Measurement::Tap tap = measurement_.taps(column, 0)[0];
      weight = at.sign * tap.weight;
      return cells_.data() + (to_size(at.bucket) * folds + tap.row % folds) * tests;
    };
    const auto add_one = [&](std::size_t at, std::uint64_t Entry::* row,
                             std::uint64_t Entry::* column, double value) {
      double weight = 0;
      const Entry& later = half.entries[std::min(at + bucket_lead, half.size() - 1)];
      const double* const upcoming = target(later.*row, later.*column, weight);
      for (std::size_t line = 0; line < tests; line += 8) __builtin_prefetch(upcoming + line, 1);
      const Entry& entry = half.entries[at];
      Eigen::Map<Pattern> cells{target(entry.*row, entry.*column, weight)};
      cells += weight * value * pattern(entry.*row);
    };
    // Only the support is wanted, and the real matrix Re A + Im A has the same rows as A.
    for (std::size_t at = 0; at < half.size(); ++at) {
      add_one(at, &Entry::row, &Entry::column, half.entries[at].value + half.imaginary_at(at));
      add_one(at, &Entry::column, &Entry::row, half.entries[at].value - half.imaginary_at(at));
    }
  });
}

BitTests BitTests::copy() const {
  BitTests twin{buckets_, measurement_};
  std::ranges::copy(cells_.span(), twin.cells_.data());
  return twin;
}

void BitTests::merge(const Snapshot& snapshot, double factor) {
  as_vector(cells_.span()) += factor * as_vector(snapshot.array("bit tests", cells_.size()));
}

std::vector<Candidate> BitTests::locate(const MatrixIn& vectors) const {
  const Index rows = to_index(measurement_.rows());
  const Index planes = vectors.rows() / rows;
  // A heavy diagonal entry has no eigenvector in the sketch, but it is all in one fold.
  Matrix probes = Matrix::Zero(folds, vectors.cols() * planes + to_index(folds));
  probes.rightCols(folds).setIdentity();
  for (Index at = 0; at < vectors.cols() * planes; ++at) {
    const auto y = vectors.col(at / planes).segment(at % planes * rows, rows);
    for (Index row = 0; row < to_index(measurement_.width()); ++row)
      probes(row % to_index(folds), at) += y(row);
  }
  std::vector<std::vector<Candidate>> found(to_size(probes.cols()));
  parallel_for(found.size(), [&](std::size_t task) {
    const auto folded = probes.col(to_index(task));
    Matrix readings(tests, repeats * buckets_);
    for (Index bucket = 0; bucket < readings.cols(); ++bucket) {
      readings.col(bucket) =
          Eigen::Map<const Eigen::Matrix<double, tests, folds>>{cells_.data() +
                                                                to_size(bucket) * folds * tests} *
          folded;
    }
    found[task] = peel(std::move(readings));
  });
  std::map<std::uint64_t, double> weights;
  for (const auto& some : found) {
    for (const Candidate& candidate : some)
      weights[candidate.key] = std::hypot(weights[candidate.key], candidate.weight);
  }
  std::vector<Candidate> candidates;
  candidates.reserve(weights.size());
  for (const auto& [key, weight] : weights) candidates.push_back({key, weight});
  return candidates;
}

// Taking each key that is found out of its other buckets uncovers the keys beneath it.
std::vector<Candidate> BitTests::peel(Matrix readings) const {
  constexpr int most_rounds = 16;
  const double negligible = negligible_reading * readings.cwiseAbs().maxCoeff();
  std::map<std::uint64_t, double> amounts;
  bool progress = true;
  for (int round = 0; round < most_rounds && std::exchange(progress, false); ++round) {
    for (Index bucket = 0; bucket < readings.cols(); ++bucket) {
      const auto reading = readings.col(bucket);
      const double plain = reading(tests - 1);
      if (std::abs(plain) <= negligible) continue;
      std::uint64_t key = 0;
      for (std::size_t bit = 0; bit < 64; ++bit)
        key |= std::uint64_t{(reading(to_index(bit)) > 0) == (plain > 0) ? 1U : 0U} << bit;
      if (place(key, to_size(bucket) / buckets_).bucket != bucket) continue;
      const Pattern signs = pattern(key);
      const auto amount_in = [&](std::size_t repeat) {
        const Place at = place(key, repeat);
        return at.sign * readings.col(at.bucket).dot(signs) / tests;
      };
      // Noise hashes back to its own bucket now and then, but is not found in the others.
      std::array<double, repeats> seen{amount_in(0), amount_in(1), amount_in(2)};
      const double own = seen.at(to_size(bucket) / buckets_);
      std::ranges::sort(seen);
      const bool alone = reading.squaredNorm() < (1 + negligible_company) * tests * square(own);
      if (!alone && !(seen[1] / own > least_confirmed)) continue;
      const double amount = alone ? own : seen[1];
      for (std::size_t repeat = 0; repeat < repeats; ++repeat) {
        const Place at = place(key, repeat);
        readings.col(at.bucket) -= at.sign * amount * signs;
      }
      amounts[key] += amount;
      progress = true;
    }
  }
  std::vector<Candidate> candidates;
  for (const auto& [key, amount] : amounts) {
    if (std::abs(amount) > negligible) candidates.push_back({key, std::abs(amount)});
  }
  return candidates;
}

}  // namespace weir
