#include <algorithm>
#include <limits>
#include <map>

#include <weir/engine/parallel.hpp>
#include <weir/operators/eigen/exact/listing.hpp>
#include <weir/operators/eigen/verdicts/verdict.hpp>

namespace weir {
namespace {

// What a pair holds of a list that does not fit: enough for a table or a page.
constexpr std::size_t coordinates_in_short = 16;

void list_one(const WholeVectors& vectors, std::size_t column, std::size_t count, std::size_t held,
              Eigenpair& pair) {
  vectors.each_largest(column, count, false, [&](const Coordinate& coordinate) {
    pair.captured += std::norm(coordinate.weight);
    if (pair.ids.size() == held) {
      ++pair.more_coordinates;
      return;
    }
    pair.ids.push_back(coordinate.id);
    pair.weights.push_back(coordinate.weight.real());
    if (vectors.complex()) pair.weights_imag.push_back(coordinate.weight.imag());
  });
  pair.captured = std::min(pair.captured, 1.0);
}

}  // namespace

void lend_names(const EntryStore& store, WholeVectors::Parts& parts) {
  const EntryStore::Totals& totals = store.totals();
  if (totals.names == 0) return;
  Snapshot saved;
  store.save(saved);
  parts.mean_name_bytes = totals.name_bytes / totals.names;
  parts.each_name = [saved = std::move(saved)](const WholeVectors::TakeName& take) {
    EntryStore::each_saved_block(saved, [&](const Block& block) {
      if (block.has_names()) {
        for (std::size_t at = 0; at < block.header().count; ++at)
          take(block.named_id(at), block.name(at));
      }
    });
  };
}

std::function<void(const WholeVectors::TakeName&)> names_from(std::uint64_t first_id,
                                                              std::vector<std::string> names) {
  return [first_id, shared = std::make_shared<const std::vector<std::string>>(std::move(names))](
             const WholeVectors::TakeName& take) {
    for (std::size_t at = 0; at < shared->size(); ++at) take(first_id + at, (*shared)[at]);
  };
}

void list_coordinates(WholeVectors::Parts parts, const PairOptions& options, Eigenpairs& result) {
  const std::size_t memory = parts.memory;
  const auto vectors = std::make_shared<const WholeVectors>(std::move(parts));
  const std::size_t count = std::min(options.listed(), vectors->rows());
  const std::size_t bytes =
      result.pairs.size() * count * (vectors->bytes_per_coordinate() + bytes_per_listed_coordinate);
  const bool fits = bytes <= memory;
  const std::size_t held = fits || !options.bounded_lists ? count : coordinates_in_short;
  const auto list = [&](std::size_t at) { list_one(*vectors, at, count, held, result.pairs[at]); };
  if (fits) {
    parallel_for(result.pairs.size(), list);
  } else {
    for (std::size_t at = 0; at < result.pairs.size(); ++at) list(at);
  }

  // Names are found by going through them all, so that is done once for all pairs.
  std::vector<std::uint64_t> ids;
  for (Eigenpair& pair : result.pairs) {
    ids.insert(ids.end(), pair.ids.begin(), pair.ids.end());
    pair.indices.reserve(pair.ids.size());
  }
  auto pair = result.pairs.begin();
  vectors->spell(ids, [&](std::uint64_t, std::string_view index) {
    while (pair->indices.size() == pair->ids.size()) ++pair;
    pair->indices.emplace_back(index);
  });
  if (options.whole_vectors || held < count) result.vectors = vectors;
}

void gather_vectors(Eigenpairs& result, std::size_t sparsity) {
  const auto names = std::make_shared<std::map<std::uint64_t, std::string>>();
  std::vector<std::uint64_t> ids;
  bool complex = false;
  for (const Eigenpair& pair : result.pairs) {
    ids.insert(ids.end(), pair.ids.begin(), pair.ids.end());
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    complex |= !pair.weights_imag.empty();
    for (std::size_t at = 0; at < pair.ids.size(); ++at) {
      if (pair.indices[at] != std::to_string(pair.ids[at]))
        names->emplace(pair.ids[at], pair.indices[at]);
    }
  }
  WholeVectors::Parts parts{.ids = Chunk::allocate(ids.size() * sizeof(std::uint64_t)),
                            .complex = complex,
                            .first_id = result.first_id,
                            .order = result.order,
                            .memory = std::numeric_limits<std::size_t>::max()};
  if (!names->empty()) {
    parts.each_name = [names](const WholeVectors::TakeName& take) {
      for (const auto& [id, name] : *names) take(id, name);
    };
  }
  parts.ids.write(0, std::span{ids});
  for (Eigenpair& pair : result.pairs) {
    WholeVectors::Column& column = parts.columns.emplace_back();
    if (pair.status == Status::unresolved) continue;
    column.values = Chunk::allocate(ids.size() * (complex ? 2 : 1) * sizeof(double));
    const std::span values = column.values.as<double>();
    std::ranges::fill(values, 0);
    pair.captured = 0;
    for (std::size_t at = 0; at < pair.ids.size(); ++at) {
      const auto row = to_size(std::ranges::lower_bound(ids, pair.ids[at]) - ids.begin());
      const std::complex weight{pair.weights[at], complex ? pair.weights_imag[at] : 0};
      values[row] = weight.real();
      if (complex) values[ids.size() + row] = weight.imag();
      if (at < sparsity) pair.captured = std::min(pair.captured + std::norm(weight), 1.0);
    }
    const std::size_t kept = std::min(sparsity, pair.ids.size());
    pair.ids.resize(kept);
    pair.indices.resize(kept);
    pair.weights.resize(kept);
    pair.weights_imag.resize(complex ? kept : 0);
  }
  result.vectors = std::make_shared<const WholeVectors>(std::move(parts));
}

void each_coordinate(const Eigenpairs& result, std::size_t number, bool spelled,
                     const std::function<void(const Coordinate&)>& visit) {
  const Eigenpair& pair = result.pairs.at(number);
  if (pair.more_coordinates > 0) {
    result.vectors->each_largest(number, pair.ids.size() + pair.more_coordinates, spelled, visit);
    return;
  }
  for (std::size_t at = 0; at < pair.ids.size(); ++at) {
    visit({pair.ids[at],
           pair.indices[at],
           {pair.weights[at], pair.weights_imag.empty() ? 0 : pair.weights_imag[at]}});
  }
}

}  // namespace weir
