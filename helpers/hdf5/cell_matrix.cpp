#include "cell_matrix.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include <weir/engine/error.hpp>

namespace weir::hdf5 {
namespace {

using Storage = CellMatrix::Storage;
using Shape = std::array<std::int64_t, 2>;

constexpr std::size_t most_listed_names = 30;

std::string listed(const std::vector<std::string>& names) {
  std::string text;
  for (std::size_t at = 0; at < std::min(names.size(), most_listed_names); ++at)
    text += fmt::format("{}'{}'", at > 0 ? ", " : "", names[at]);
  if (names.size() > most_listed_names) text += " and more";
  return names.empty() ? "nothing" : text;
}

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

void require_length(const Names& names, std::int64_t count, std::string_view of) {
  if (names.size() == static_cast<std::uint64_t>(count)) return;
  damaged(fmt::format("{} has {} names where the matrix has {} {}", names.path(), names.size(),
                      count, of));
}

CellMatrix checked_matrix(const Node& values, Storage storage, Shape shape, const Names& cell_names,
                          const Names& feature_names) {
  const auto [cells, features] = shape;
  require_length(cell_names, cells, "cells");
  require_length(feature_names, features, "genes");
  if (cells <= 0 || features <= 0) throw InputError{"its matrix has no cells or no genes"};
  if (std::max(cells, features) >= std::numeric_limits<std::uint32_t>::max())
    throw InputError{"its matrix has more cells or genes than 32 bits can count"};
  return {.values = values,
          .storage = storage,
          .cells = static_cast<std::uint32_t>(cells),
          .features = static_cast<std::uint32_t>(features),
          .cell_names = cell_names,
          .feature_names = feature_names};
}

CellMatrix anndata_matrix(const Node& values, const Node& obs, const Node& var) {
  Storage storage = Storage::dense;
  Shape shape{};
  if (values.is_group()) {
    const std::string encoding = values.text_attribute("h5sparse_format")
                                     .value_or(values.text_attribute("encoding-type").value_or(""));
    const bool by_cell = encoding == "csr_matrix" || encoding == "csr";
    if (!by_cell && encoding != "csc_matrix" && encoding != "csc") {
      throw InputError{fmt::format("{} has the encoding '{}', and not that of a CSR or CSC matrix",
                                   values.path(), encoding)};
    }
    storage = by_cell ? Storage::by_cell : Storage::by_feature;
    shape =
        values.pair_attribute(values.has_attribute("h5sparse_shape") ? "h5sparse_shape" : "shape");
  } else {
    const std::vector<hsize_t> sizes = values.shape();
    if (sizes.size() != 2) {
      throw InputError{
          fmt::format("{} has {} dimensions where a matrix has two", values.path(), sizes.size())};
    }
    shape = {static_cast<std::int64_t>(sizes[0]), static_cast<std::int64_t>(sizes[1])};
  }
  return checked_matrix(values, storage, shape, Names::index_of(obs), Names::index_of(var));
}

CellMatrix find_in_anndata(const Node& root, const std::string& layer) {
  const bool has_old_raw = root.has("raw.X");
  std::vector<std::string> names;
  if (root.has("X")) names.emplace_back("X");
  if (has_old_raw || (root.has("raw") && root.member("raw").has("X"))) names.emplace_back("raw");

  const Node obs = root.member("obs");
  const std::string wanted = layer.empty() ? "X" : layer;
  if (contains(names, wanted)) {
    if (wanted == "X") return anndata_matrix(root.member("X"), obs, root.member("var"));
    if (has_old_raw) return anndata_matrix(root.member("raw.X"), obs, root.member("raw.var"));
    const Node raw = root.member("raw");
    return anndata_matrix(raw.member("X"), obs, raw.member("var"));
  }
  if (root.has("layers")) {
    const Node layers = root.member("layers");
    for (const std::string& name : layers.member_names()) {
      // The longer spelling reaches a layer that is itself called "raw".
      const std::string longer = "layers/" + name;
      if (wanted == name || wanted == longer)
        return anndata_matrix(layers.member(name), obs, root.member("var"));
      names.push_back(contains(names, name) ? longer : name);
    }
  }
  if (names.empty()) throw InputError{"it has no matrix: neither X, nor raw, nor a layer"};
  throw InputError{fmt::format("it has no {}; `layer` can be {}",
                               layer.empty() ? "X" : "layer '" + layer + "'", listed(names))};
}

/// Cell Ranger has the features as rows and stores by column, which is by cell.
CellMatrix tenx_matrix(const Node& group, const Node& feature_names) {
  const Node sizes = group.member("shape");
  Shape shape{};
  if (sizes.length() != shape.size()) damaged(sizes.path() + " is not a pair of numbers");
  checked(H5Dread(sizes.id(), H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, shape.data()),
          sizes.path());
  return checked_matrix(group, Storage::by_cell, {shape[1], shape[0]},
                        Names{group.member("barcodes")}, Names{feature_names});
}

CellMatrix find_in_tenx(const Node& group, const std::string& layer) {
  if (!layer.empty())
    throw InputError{fmt::format("it has one matrix, and no layer '{}'; leave out `layer`", layer)};
  const Node features = group.member("features");
  CellMatrix matrix = tenx_matrix(group, features.member("name"));
  matrix.feature_types = Names{features.member("feature_type")};
  require_length(*matrix.feature_types, matrix.features, "genes");
  return matrix;
}

/// Up to version 2, Cell Ranger wrote a group for each genome.
CellMatrix find_in_old_tenx(const Node& root, const std::vector<std::string>& genomes,
                            const std::string& layer) {
  if (layer.empty() && genomes.size() > 1)
    throw InputError{"it has several genomes; choose one with `layer`: " + listed(genomes)};
  if (!layer.empty() && !contains(genomes, layer))
    throw InputError{
        fmt::format("it has no genome '{}'; `layer` can be {}", layer, listed(genomes))};
  const Node group = root.member(layer.empty() ? genomes.front() : layer);
  return tenx_matrix(group, group.member("gene_names"));
}

}  // namespace

CellMatrix find_matrix(const Node& root, const std::string& layer) {
  const std::optional<std::string> encoding = root.text_attribute("encoding-type");
  if (encoding == "anndata" || (root.has("obs") && root.has("var") && !root.has("mod")))
    return find_in_anndata(root, layer);
  if (root.has("matrix") && root.member("matrix").has("features"))
    return find_in_tenx(root.member("matrix"), layer);

  const std::vector<std::string> members = root.member_names();
  std::vector<std::string> genomes;
  for (const std::string& name : members) {
    if (root.member(name).has("gene_names")) genomes.push_back(name);
  }
  if (!genomes.empty()) return find_in_old_tenx(root, genomes, layer);
  throw InputError{fmt::format(
      "it is an HDF5 file, but neither AnnData (.h5ad) nor a 10x matrix (.h5): it holds {}; export "
      "the matrix as .h5ad, .mtx or .npy",
      listed(members))};
}

}  // namespace weir::hdf5
