// Prints what a sink gets from an input, for tests whose files only Python can write.
//   weir_transcribe INPUT [NAME=VALUE]...
// The names are the read options, and records, split_rows, transpose, memory and threads. With
// stop_at=ROW the sink refuses that row once, and a second pass goes on from the ledger.
#include <cstdio>

#include <fmt/format.h>

#include <weir/engine/error.hpp>
#include <weir/engine/graph.hpp>
#include <weir/io/ledger.hpp>
#include <weir/io/open.hpp>

namespace {

class Printer final : public weir::Sink {
 public:
  void update(const weir::Batch& batch) override {
    schema = batch.schema;
    for (std::size_t at = 0; at < batch.row_ends.size(); ++at) {
      const auto row = batch.sparse_row(at);
      if (row.front().row == stop_at) throw weir::RecordError{at, "refused"};
      fmt::print("row\t{}\n", row.front().row);
      print(row);
    }
    if (schema->layout == weir::Layout::entries) print(batch.entries);
    if (batch.last) fmt::print("empty_rows\t{}\n", batch.empty_rows);
  }

  [[nodiscard]] weir::Demand demand() const override { return wanted; }

  weir::Demand wanted;
  std::optional<std::uint64_t> stop_at;
  std::shared_ptr<const weir::Schema> schema;

 private:
  static void print(std::span<const weir::Entry> entries) {
    for (const auto& [row, column, value] : entries)
      fmt::print("entry\t{} {} {}\n", row, column, value);
  }
};

void print_schema(const weir::Schema& schema) {
  fmt::print("layout\t{}\nshape\t{} {}\nfirst_id\t{}\nrounding\t{}\nidentity\t{}\n",
             name_of(schema.layout), schema.rows, schema.width, schema.first_id, schema.rounding,
             schema.identity);
  if (!schema.labels) return;
  for (const std::string& name : schema.labels->columns) fmt::print("gene\t{}\n", name);
  schema.labels->each_row(
      [](std::uint64_t id, std::string_view name) { fmt::print("cell\t{} {}\n", id, name); });
}

void transcribe(const std::string& input, const weir::Settings& settings) {
  Printer printer;
  weir::Ledger ledger;
  weir::ReadOptions read{.ledger = &ledger};
  weir::GraphOptions graph;
  weir::Fields table = fields(read);
  std::uint64_t records = 0;
  table.add_words(
      "records", records,
      {{"natural", 0}, {"entries", 1}, {"rows", 2}, {"rows_or_entries", 3}, {"matrix", 4}}, "");
  table.add("split_rows", printer.wanted.split_rows, "");
  table.add("stop_at", printer.stop_at, "");
  table.add("transpose", read.transpose, "");
  table.add_size("memory", graph.memory, "");
  table.add("threads", graph.threads, "");
  table.assign(settings);
  printer.wanted.records = static_cast<weir::Records>(records);

  if (printer.stop_at) {
    try {
      weir::Graph{graph}.into(printer).run(weir::open(input, read));
    } catch (const weir::InputError& error) {
      fmt::print("stopped\t{}\n", error.what());
    }
    printer.stop_at.reset();
    ledger.begin_pass(ledger.end_pass());
  }
  weir::Graph{graph}.into(printer).run(weir::open(input, read));
  print_schema(*printer.schema);
  fmt::print("digest\t{}\nbytes_read\t{}\n", ledger.at(0).digest, ledger.bytes_read.load());
}

}  // namespace

int main(int count, char** words) {
  if (count < 2) return 2;
  weir::Settings settings;
  for (const std::string word : std::span{words + 2, words + count})
    settings[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  try {
    transcribe(words[1], settings);
  } catch (const weir::Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
  return 0;
}
