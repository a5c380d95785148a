#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <weir/engine/columns.hpp>
#include <weir/io/formats/edge_sniff.hpp>
#include <weir/io/formats/entry_lines.hpp>
#include <weir/io/text/tokens.hpp>
#include <weir/io/vertex_names.hpp>

namespace weir {
namespace {

/// Removes the text up to the first `end` that is outside all quotes and brackets, and returns
/// it. The end itself is dropped.
std::string_view take_python_item(std::string_view& text, char end) {
  std::size_t at = 0;
  int depth = 0;
  char open_quote = 0;
  for (; at < text.size(); ++at) {
    const char letter = text[at];
    if (open_quote != 0) {
      if (letter == '\\') ++at;
      if (letter == open_quote) open_quote = 0;
    } else if (letter == '\'' || letter == '"') {
      open_quote = letter;
    } else if (letter == '{' || letter == '[' || letter == '(') {
      ++depth;
    } else if (letter == '}' || letter == ']' || letter == ')') {
      --depth;
    } else if (letter == end && depth == 0) {
      break;
    }
  }
  const std::string_view item = text.substr(0, at);
  text.remove_prefix(std::min(at + 1, text.size()));
  return trim(item);
}

class EdgeList final : public EntryLines {
 public:
  EdgeList(EdgeShape shape, const Opening& opening)
      : shape_{std::move(shape)},
        unweighted_{opening.options.unweighted},
        point_given_{opening.options.decimal_point.has_value()} {
    schema->symmetry = Symmetry::edge_list;
    schema->named = shape_.named;
    schema->bipartite = shape_.roles.bipartite;
    kind = FileFormat::edges;
    field_names = shape_.roles.end_names;
    header_lines = shape_.header_line.empty() ? 0 : 1;
    syntax_ = shape_.syntax;
    field_separator_ = shape_.separator;
    repeated_header_ = shape_.header_line;
    const bool plain =
        !shape_.named && !shape_.attributes && shape_.roles.source == 0 && shape_.roles.target == 1;
    if (plain && shape_.width == (shape_.roles.weight ? 3 : 2)) scanned_values_ = shape_.width - 2;
  }

  [[nodiscard]] std::size_t stretch(std::size_t chunk) const override {
    return schema->named ? chunk / 2 : chunk;
  }

 private:
  std::uint64_t vertex(std::string_view field, std::string_view& name) const {
    if (!schema->named) {
      if (const auto id = parse_id(field)) return *id;
      throw InputError{
          quote(field) +
          " is not an id from 0 to 2^64 - 1; if vertices are names, use `vertices=names`"};
    }
    return vertex_id(name = field);
  }

  double edge_weight(std::string_view field) const {
    // "1,234" could be either convention, unless the file has shown which.
    if (syntax_.point == '.' && !point_given_ && field.find(',') != std::string_view::npos &&
        field.find('.') == std::string_view::npos) {
      throw InputError{"the comma in " + quote(field) + " is ambiguous; use `decimal`"};
    }
    if (!parse_number(field, syntax_.point)) {
      throw InputError{"the weight " + quote(field) +
                       " is not a number; `unweighted=true` ignores weights"};
    }
    return require_number(field, syntax_.point);
  }

  /// The weight in {'weight': 3} or {'weight': np.float64(3.0)}, which is 1 if there is none.
  [[nodiscard]] double weight_among(std::string_view attributes) const {
    if (!attributes.starts_with('{') || !attributes.ends_with('}'))
      throw InputError{quote(attributes) + " is not a dictionary, as the lines before it have"};
    std::string_view items = attributes.substr(1, attributes.size() - 2);
    while (!items.empty() && !unweighted_) {
      const std::string_view key = take_python_item(items, ':');
      std::string_view value = take_python_item(items, ',');
      if (key != "'weight'") continue;
      value = value.substr(0, value.find(')'));
      return require_number(trim(value.substr(value.find('(') + 1)));
    }
    return 1;
  }

  void parse_line(std::span<const std::string_view> fields, Batch& batch) const override {
    double weight = 1;
    if (shape_.attributes && fields.size() > shape_.width) {
      weight = weight_among({fields[shape_.width].begin(), fields.back().end()});
      fields = fields.first(shape_.width);
    }
    const std::size_t needed =
        std::max({shape_.roles.source, shape_.roles.target, shape_.roles.weight.value_or(0)}) + 1;
    if (fields.size() < needed || (fields.size() > shape_.width && !unweighted_)) {
      throw InputError{
          fmt::format("{} field{} where {} belong{}", fields.size(), fields.size() == 1 ? "" : "s",
                      std::max(shape_.width, needed),
                      fields.size() >= 2 ? "; `unweighted=true` ignores weights" : "")};
    }
    std::array<std::string_view, 2> names;
    batch.entries.push_back(
        {vertex(fields[shape_.roles.source], names[0]),
         vertex(fields[shape_.roles.target], names[1]),
         shape_.roles.weight ? edge_weight(fields[*shape_.roles.weight]) : weight});
    if (schema->named) batch.names.insert(batch.names.end(), names.begin(), names.end());
  }

  EdgeShape shape_;
  bool unweighted_;
  bool point_given_;
};

}  // namespace

std::unique_ptr<Format> open_edge_list(Opening& opening) {
  EdgeShape shape = sniff_edges(opening);
  if (shape.square) return open_square_table(opening, *shape.square);
  return std::make_unique<EdgeList>(std::move(shape), opening);
}

}  // namespace weir
