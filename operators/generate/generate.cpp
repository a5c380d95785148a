#include <algorithm>
#include <cmath>

#include <weir/engine/columns.hpp>
#include <weir/engine/error.hpp>
#include <weir/operators/eigen/verdicts/verdict.hpp>
#include <weir/operators/generate/generate.hpp>
#include <weir/operators/key_index.hpp>

namespace weir {
namespace {

/// Appends the record at a position.
using MakeRecord = std::function<void(std::uint64_t, Batch&)>;

/// Makes records in the parallel stage, where a reader would parse them.
class Generator final : public Decoder {
 public:
  Generator(Schema schema, MakeRecord make)
      : schema_{std::make_shared<Schema>(std::move(schema))}, make_{std::move(make)} {}

  void parse(Parcel& parcel) const override {
    parcel.batch.schema = schema_;
    for (std::uint64_t at = 0; at < parcel.parsed.lines; ++at)
      make_(parcel.batch.first_record + at, parcel.batch);
  }

  void settle(Parcel& /*parcel*/) override {}

  void commit(Parcel& parcel) override {
    if (parcel.failure) std::rethrow_exception(parcel.failure);
  }

 private:
  std::shared_ptr<const Schema> schema_;
  MakeRecord make_;
};

Source generated(Schema schema, std::uint64_t records, std::uint64_t per_batch, MakeRecord make) {
  schema.input = "the generated data";
  return Source{[=, generator = std::make_shared<Generator>(std::move(schema), std::move(make))](
                    Outlet& outlet) {
    for (std::uint64_t first = 0; first < records && !outlet.stopping(); first += per_batch) {
      outlet.send(1, [&](Parcel& parcel) {
        parcel.decoder = generator;
        parcel.batch.first_record = first;
        parcel.parsed.lines = std::min(per_batch, records - first);
      });
    }
  }};
}

void require(bool sound, const char* rule) {
  if (!sound) throw OptionError{rule};
}

constexpr std::uint64_t triangle(std::uint64_t side) { return side * (side + 1) / 2; }

std::pair<std::uint64_t, std::uint64_t> triangle_position(std::uint64_t at) {
  auto row = static_cast<std::uint64_t>(std::sqrt(2 * static_cast<double>(at)));
  while (triangle(row) > at) --row;
  return {row, at - triangle(row)};
}

std::vector<std::uint64_t> distinct_ids(std::size_t count, std::uint64_t order, Random random) {
  KeyIndex ids;
  for (std::uint64_t draw = 0; ids.size() < count; ++draw)
    ids.insert(1 + random.bits(draw) % order);
  return ids.keys();
}

class Planted {
 public:
  explicit Planted(const PlantedOptions& options)
      : options_{options},
        random_{Random{options.seed}.branch(1)},
        vectors_(options.sparsity, options.rank),
        values_(options.rank) {
    const std::size_t blocks = options.disjoint ? options.rank : 1;
    ids_ = distinct_ids(blocks * options.sparsity, options.order, random_.branch(0));
    for (Index j = 0; j < vectors_.cols(); ++j) {
      Vector x = Vector::NullaryExpr(vectors_.rows(), [&](Index i) {
        return random_.branch(1).branch(to_size(j)).normal(to_size(i));
      });
      for (int pass = 0; pass < 2 && !options.disjoint; ++pass)
        project_out(vectors_.leftCols(j), 1, x);
      vectors_.col(j) = x.normalized();
      values_(j) = options.linear_decay
                       ? 1 - static_cast<double>(j) / static_cast<double>(options.rank)
                       : std::exp2(-static_cast<double>(j));
    }
    signal_ = blocks * triangle(options.sparsity);
    noise_ = options.noise > 0 ? options.noise_entries : 0;
    if (options.rank_one_noise && noise_ > 0) {
      const std::size_t side =
          std::clamp<std::uint64_t>(triangle_position(noise_).first, 1, options.order);
      noise_ids_ = distinct_ids(side, options.order, random_.branch(2));
      noise_vector_ = Vector::NullaryExpr(
          to_index(side), [&](Index i) { return random_.branch(3).normal(to_size(i)); });
      noise_vector_.normalize();
      noise_ = triangle(side);
    }
  }

  [[nodiscard]] std::uint64_t entries() const { return signal_ + noise_; }

  // The signal is spread evenly through the stream.
  [[nodiscard]] Entry entry(std::uint64_t at) const {
    const std::uint64_t spacing = entries() / signal_;
    const std::uint64_t signals_begun = at / spacing + 1;
    Entry made = at % spacing == 0 && signals_begun <= signal_
                     ? signal(signals_begun - 1)
                     : noise(at - std::min(signals_begun, signal_));
    if (made.row < made.column) std::swap(made.row, made.column);
    return made;
  }

  [[nodiscard]] Eigenpairs truth() const {
    Eigenpairs truth{
        .method = "planted", .entries = entries(), .order = options_.order, .first_id = 1};
    for (Index j = 0; j < values_.size(); ++j) {
      const auto ids = std::span{ids_}.subspan(
          options_.disjoint ? to_size(j) * options_.sparsity : 0, options_.sparsity);
      Eigenpair& pair = truth.pairs.emplace_back(
          sparse_pair(Status::exact, values_(j), 0, ids, vectors_.col(j), ids.size()));
      for (const std::uint64_t id : pair.ids) pair.indices.push_back(std::to_string(id));
    }
    return truth;
  }

 private:
  [[nodiscard]] Entry signal(std::uint64_t at) const {
    const std::size_t block = at / triangle(options_.sparsity);
    const auto [i, j] = triangle_position(at % triangle(options_.sparsity));
    const auto terms = vectors_.row(to_index(i))
                           .cwiseProduct(vectors_.row(to_index(j)))
                           .cwiseProduct(values_.transpose());
    return {ids_[block * options_.sparsity + i], ids_[block * options_.sparsity + j],
            options_.disjoint ? terms(to_index(block)) : terms.sum()};
  }

  [[nodiscard]] Entry noise(std::uint64_t at) const {
    if (options_.rank_one_noise) {
      const auto [i, j] = triangle_position(at);
      return {noise_ids_[i], noise_ids_[j],
              options_.noise * noise_vector_(to_index(i)) * noise_vector_(to_index(j))};
    }
    const double value =
        options_.noise * random_.branch(4).normal(at) / std::sqrt(2 * static_cast<double>(noise_));
    return {1 + random_.branch(2).bits(at) % options_.order,
            1 + random_.branch(3).bits(at) % options_.order, round_to_digits(value)};
  }

  // Noise needs no more digits than measurements have, and files stay half the size.
  [[nodiscard]] double round_to_digits(double value) const {
    return std::round(value * noise_unit_) / noise_unit_;
  }

  PlantedOptions options_;
  Random random_;
  Matrix vectors_;
  Vector values_;
  std::vector<std::uint64_t> ids_;
  std::vector<std::uint64_t> noise_ids_;
  Vector noise_vector_;
  std::uint64_t signal_ = 0;
  std::uint64_t noise_ = 0;
  double noise_unit_ = std::pow(
      10.0, 6 - std::floor(std::log10(std::max(options_.noise, 1e-100) /
                                      std::sqrt(static_cast<double>(options_.noise_entries) + 1))));
};

}  // namespace

PlantedMatrix planted_matrix(const PlantedOptions& options) {
  require(options.rank >= 1 && options.rank <= 1000 && options.sparsity >= 1 &&
              options.sparsity <= 1'000'000 / options.rank,
          "the rank must be from 1 to 1000, and rank times sparsity from 1 to a million");
  require(options.disjoint || options.rank <= options.sparsity,
          "on a shared support, the rank cannot exceed the sparsity");
  require(options.order >= options.sparsity * (options.disjoint ? options.rank : 1),
          "the order is too small for the supports");
  require(options.noise >= 0 &&
              options.noise_entries <=
                  (options.rank_one_noise ? std::uint64_t{1} << 39U : std::uint64_t{1} << 60U),
          "the noise must not be negative, or have that many entries");
  const auto planted = std::make_shared<const Planted>(options);
  const Schema schema{.symmetry = Symmetry::symmetric,
                      .rows = options.order,
                      .width = options.order,
                      .first_id = 1};
  const auto make = [planted](std::uint64_t at, Batch& batch) {
    batch.entries.push_back(planted->entry(at));
  };
  return {generated(schema, planted->entries(), 32768, make), planted->entries(), planted->truth()};
}

Source kronecker_graph(const GraphProblemOptions& options) {
  require(options.scale >= 1 && options.scale <= 56, "the scale must be from 1 to 56");
  // Each bit of the two ends is 00, 01, 10 or 11, with chances 0.57, 0.19, 0.19 and 0.05.
  constexpr std::array<std::uint64_t, 3> quadrant_ends{37356, 49807, 62259};  // Of 2¹⁶.
  const unsigned scale = options.scale;
  const Random random{options.seed};
  // Odd multipliers and XOR with the upper half are both one to one.
  const auto scramble = [scale, salt = random.bits(0)](std::uint64_t id) {
    const std::uint64_t mask = (std::uint64_t{1} << scale) - 1;
    id = (id + salt) * 0x9e3779b97f4a7c15U & mask;
    return (id ^ id >> (scale / 2 + 1)) * 0xbf58476d1ce4e5b9U & mask;
  };
  return generated({.symmetry = Symmetry::edge_list},
                   options.edges > 0 ? options.edges : std::uint64_t{16} << scale, 8192,
                   [=, draws = random.branch(1)](std::uint64_t edge, Batch& batch) {
                     std::uint64_t row = 0;
                     std::uint64_t column = 0;
                     std::uint64_t bits = 0;
                     for (unsigned level = 0; level < scale; ++level, bits >>= 16U) {
                       if (level % 4 == 0) bits = draws.bits(16 * edge + level / 4);
                       std::uint64_t quadrant = 0;
                       for (const std::uint64_t end : quadrant_ends)
                         quadrant += (bits & 0xffffU) >= end ? 1 : 0;
                       row = 2 * row + quadrant / 2;
                       column = 2 * column + quadrant % 2;
                     }
                     batch.entries.push_back({scramble(row), scramble(column), 1});
                   });
}

RegressionProblem regression_problem(const ProblemOptions& options) {
  require(options.rows >= 1 && options.columns >= 1 && options.columns <= 100'000 &&
              options.partitions >= 1 && options.partitions <= 1'000'000 / options.columns,
          "rows, columns and partitions must be at least 1, and columns times partitions at most a "
          "million");
  const Random random = Random{options.seed}.branch(2);
  std::vector<double> truth(options.columns + 1);
  for (std::size_t at = 0; at < truth.size(); ++at)
    truth[at] = std::round(100 * random.branch(0).normal(at)) / 100;
  std::vector<double> scales(options.partitions * options.columns);
  for (std::size_t at = 0; at < scales.size(); ++at)
    scales[at] = std::exp(options.unlike * random.branch(1).normal(at));
  Schema schema{.layout = Layout::table, .columns = numbered_columns(options.columns)};
  schema.columns.push_back({"y"});
  const auto make = [options, truth, scales, draws = random.branch(2)](std::uint64_t row,
                                                                       Batch& batch) {
    const auto six_places = [](double value) { return std::round(value * 1e6) / 1e6; };
    const std::size_t part = row / ((options.rows + options.partitions - 1) / options.partitions);
    const std::uint64_t first = row * truth.size();
    double y = truth[0] + options.noise * draws.normal(first);
    for (std::size_t column = 0; column < options.columns; ++column) {
      batch.values.push_back(
          six_places(scales[part * options.columns + column] * draws.normal(first + 1 + column)));
      y += truth[column + 1] * batch.values.back();
    }
    batch.values.push_back(std::round(y * 1e8) / 1e8);
  };
  return {generated(schema, options.rows, 65536 / truth.size() + 1, make), truth};
}

Source topic_corpus(const CorpusOptions& options) {
  require(
      options.documents >= 1 && options.length >= 1 && options.length <= 10'000 &&
          options.topics >= 1 && options.topics <= 1000 && options.topic_words >= 1 &&
          options.topic_words <= std::min<std::uint64_t>(options.words, 1'000'000) / options.topics,
      "the length must be from 1 to 10000, the topics from 1 to 1000, and their words no more than "
      "all words or a million");
  const Random random = Random{options.seed}.branch(3);
  const auto make = [options, random,
                     own_words = distinct_ids(options.topics * options.topic_words, options.words,
                                              random.branch(0))](std::uint64_t at, Batch& batch) {
    const std::uint64_t document = at / options.length;
    const Random draw = random.branch(1).branch(at);
    // Squares favour the first topics, and the first words of each.
    const auto skewed = [](double uniform, std::size_t count) {
      return static_cast<std::size_t>(square(uniform) * static_cast<double>(count));
    };
    const std::size_t topic = skewed(random.branch(2).uniform(document), options.topics);
    const double rank =
        20 * std::pow(1 + static_cast<double>(options.words) / 20, draw.uniform(1)) - 20;
    const bool topical = draw.uniform(0) < 0.3;
    const std::uint64_t word =
        topical
            ? own_words[topic * options.topic_words + skewed(draw.uniform(1), options.topic_words)]
            : 1 + std::min(static_cast<std::uint64_t>(rank), options.words - 1);
    batch.entries.push_back({document + 1, word, 1 + std::floor(-std::log(draw.uniform(2)))});
  };
  return generated({.rows = options.documents, .width = options.words, .first_id = 1},
                   options.documents * options.length, 32768, make);
}

}  // namespace weir
