#include <algorithm>
#include <atomic>
#include <filesystem>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/cells/cells.hpp>
#include <weir/io/formats/format.hpp>
#include <weir/io/open.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

constexpr std::uint64_t not_a_gene = 0;

struct Features {
  std::vector<std::string> gene_names;
  std::vector<std::uint64_t> gene_ids;  ///< For each feature: from 1, or not_a_gene.
};

/// A line has an id, a symbol and, since Cell Ranger 3, a type.
Features read_features(const TenxFolder& folder, const MemoryPlan& plan) {
  Features features;
  std::vector<std::string>& names = features.gene_names;
  std::uint64_t genes = 0;
  std::size_t bytes = 0;
  std::vector<std::string_view> cells;
  each_line(folder.features, [&](std::string_view line) {
    split_fields(line, '\t', cells);
    if (cells.empty()) throw InputError{fmt::format("line {} is empty", names.size() + 1)};
    bytes += sizeof(std::string) + names.emplace_back(cells[cells.size() > 1 ? 1 : 0]).size();
    plan.require(bytes, "the list of its genes");
    const bool gene = !folder.typed || cells.size() < 3 || cells[2] == "Gene Expression";
    features.gene_ids.push_back(gene ? ++genes : not_a_gene);
  });
  // scanpy numbers the repeats before it drops the other features.
  make_names_unique(names);
  for (std::size_t at = 0; at < names.size(); ++at) {
    if (features.gene_ids[at] != not_a_gene) names[features.gene_ids[at] - 1].swap(names[at]);
  }
  names.resize(genes);
  return features;
}

void each_barcode(const std::string& path, std::uint64_t cells, const Labels::TakeName& take) {
  std::uint64_t lines = 0;
  std::vector<std::string_view> words;
  each_line(path, [&](std::string_view line) {
    split_fields(line, '\t', words);
    if (++lines <= cells) take(lines, words.empty() ? std::string_view{} : words.front());
  });
  if (lines != cells) {
    throw InputError{
        fmt::format("{} has {} lines where the matrix has {} columns", path, lines, cells)};
  }
}

/// The entries of a matrix of features and cells that belong to genes, with those renumbered.
class GeneEntries final : public Format {
 public:
  GeneEntries(std::unique_ptr<Format> all, std::vector<std::uint64_t> gene_ids, std::uint64_t genes)
      : all_{std::move(all)},
        gene_ids_{std::move(gene_ids)},
        keeps_all_{genes == gene_ids_.size()} {
    *schema = *all_->schema;
    schema->rows = genes;
    divisible = false;
    header_lines = all_->header_lines;
    declared_entries = all_->declared_entries;
  }

  void parse(std::string_view text, std::size_t limit, Batch& batch, Extent& done) const override {
    try {
      all_->parse(text, limit == no_limit ? no_limit : listed_before(text, limit), batch, done);
    } catch (const RecordError& error) {
      batch.entries.resize(error.record());
      keep_genes(batch.entries);
      throw RecordError{batch.entries.size(), error.what()};
    }
    // A stretch is parsed a second time only after a fault, and then the count is of no use.
    *listed_ += batch.entries.size();
    keep_genes(batch.entries);
  }

  void finish(Batch& batch, const Tally& /*total*/) override {
    const std::uint64_t listed = *listed_;
    if (listed > declared_entries.value_or(no_limit)) {
      throw InputError{
          fmt::format("there are more than the {} entries declared", *declared_entries)};
    }
    all_->finish(batch, {listed, listed});
  }

  /// For the count to start from the entries of an earlier pass.
  [[nodiscard]] std::shared_ptr<std::atomic<std::uint64_t>> listed() const { return listed_; }

 private:
  void keep_genes(Buffer<Entry>& entries) const {
    if (keeps_all_) return;
    for (Entry& entry : entries) entry.row = gene_ids_[entry.row - 1];
    std::erase_if(entries, [](const Entry& entry) { return entry.row == not_a_gene; });
  }

  /// How many entries of any feature it takes to get `kept` entries of genes.
  [[nodiscard]] std::size_t listed_before(std::string_view text, std::size_t kept) const {
    Batch batch;
    Extent done;
    try {
      all_->parse(text, no_limit, batch, done);
    } catch (const RecordError& error) {
      batch.entries.resize(error.record());
    }
    for (std::size_t at = 0; at < batch.entries.size(); ++at) {
      if (kept == 0) return at;
      if (gene_ids_[batch.entries[at].row - 1] != not_a_gene) --kept;
    }
    return batch.entries.size();
  }

  std::unique_ptr<Format> all_;
  std::vector<std::uint64_t> gene_ids_;
  bool keeps_all_;
  /// The entries of all features so far, which the tally does not show.
  std::shared_ptr<std::atomic<std::uint64_t>> listed_ =
      std::make_shared<std::atomic<std::uint64_t>>(0);
};

std::unique_ptr<Format> open_feature_entries(const Opening& opening) {
  const std::string banner = lowercase(opening.window.peek_line().value_or(""));
  const Demand as_listed;
  Opening plain{opening.window, opening.options, as_listed, opening.name, opening.file};
  auto entries = open_matrix_market(plain);
  if (banner.find("coordinate") == npos || entries->schema->complex ||
      entries->schema->symmetry != Symmetry::general)
    throw InputError{"the matrix of a 10x folder must be real and general, in coordinate form"};
  return entries;
}

}  // namespace

std::unique_ptr<Format> open_tenx_matrix(Opening& opening) {
  const TenxFolder& folder = *opening.folder;
  auto all = open_feature_entries(opening);
  opening.text = false;  // What follows is about no line of the matrix.
  require_use_for_cells(opening.options, opening.demand);

  Features features = read_features(folder, opening.window.allowance()->plan);
  if (features.gene_ids.size() != all->schema->rows) {
    throw InputError{fmt::format("{} has {} lines where the matrix has {} rows", folder.features,
                                 features.gene_ids.size(), all->schema->rows)};
  }
  const std::uint64_t genes = features.gene_names.size();
  if (genes == 0) throw InputError{"none of its features is of the type 'Gene Expression'"};
  const std::uint64_t cells = all->schema->width;
  // Better now than after the pass.
  each_barcode(folder.barcodes, cells, [](std::uint64_t, std::string_view) {});

  auto entries = std::make_unique<GeneEntries>(std::move(all), std::move(features.gene_ids), genes);
  entries->schema->labels = std::make_shared<Labels>(Labels{
      .columns = std::move(features.gene_names),
      .each_row = [path = std::filesystem::absolute(folder.barcodes).string(),
                   cells](const Labels::TakeName& take) { each_barcode(path, cells, take); }});
  const auto listed = entries->listed();
  auto rows = group_rows(std::move(entries), true, opening.demand);
  rows->on_begin = [listed, header_lines = rows->header_lines](const InputRecord& earlier) {
    *listed = earlier.lines - header_lines - earlier.skipped_lines;
  };
  return rows;
}

}  // namespace weir
