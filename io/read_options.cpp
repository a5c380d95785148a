#include <algorithm>

#include <weir/io/read_options.hpp>

namespace weir {

Fields fields(ReadOptions& options, Records wanted, std::optional<FileFormat> found) {
  using enum FileFormat;
  const auto among = [&](std::initializer_list<FileFormat> formats) {
    return !found || std::ranges::count(formats, *found) > 0;
  };
  const bool delimited = among({csv, edges, square});
  const std::string on_delimited = "on CSV and edge lists";

  Fields table;
  table.add("format", options.format, "Where the banner or the extension does not tell");
  table.add("header", options.header, "Whether the first row names the columns")
      .only_if(delimited, on_delimited);
  table
      .add_words("separator", options.separator,
                 {{",", ','}, {";", ';'}, {":", ':'}, {"pipe", '|'}, {"tab", '\t'}, {"space", ' '}},
                 "Between fields")
      .only_if(delimited, on_delimited);
  table.add_words("decimal", options.decimal_point, {{".", '.'}, {",", ','}}, "The decimal mark")
      .only_if(delimited, on_delimited);

  if (wanted != Records::rows && wanted != Records::rows_or_entries) {
    table
        .add_words("vertices", options.named_vertices, {{"numbers", 0}, {"names", 1}},
                   "What an edge list's vertices are")
        .keep("named vertices")
        .only_if(among({edges}), "on edge lists");
    table.add("unweighted", options.unweighted, "Ignore an edge list's weights")
        .keep()
        .only_if(among({edges}), "on edge lists");
  }
  if (wanted == Records::entries) return table;

  table.add("dates", options.dates, "How to read 01/02/2024")
      .keep()
      .only_if(among({csv}), "on CSV");
  table.add("categorical", options.categorical, "Columns to take as text")
      .keep()
      .only_if(among({csv}), "on CSV");
  table
      .add("na", options.missing,
           "The marks of a missing value, in place of NA, NaN, null and the like")
      .keep("missing")
      .only_if(among({csv}), "on CSV");
  table.add("totals", options.totals, "What becomes of a row that is labelled Total")
      .keep()
      .only_if(among({csv}), "on CSV");
  table
      .add_words("first_index", options.first_index, {{"0", 0}, {"1", 1}},
                 "Of the features of LIBSVM")
      .keep()
      .only_if(among({libsvm}), "on LIBSVM");
  table.add("layer", options.layer, "A layer of an .h5ad file, raw, or a genome of an old 10x file")
      .shown_as("NAME")
      .keep()
      .only_if(among({hdf5}), "on HDF5 files and AnnData");
  return table;
}

}  // namespace weir
