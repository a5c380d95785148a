#include <algorithm>

#include <weir/io/formats/entry_lines.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {

bool is_comment(std::string_view trimmed_line) {
  return trimmed_line.starts_with('%') || trimmed_line.starts_with('#') ||
         trimmed_line.starts_with("//");
}

void EntryLines::parse(std::string_view text, std::size_t limit, Batch& batch, Extent& done) const {
  constexpr std::size_t shortest_line = 4;
  Buffer<Entry>& entries = batch.entries;
  entries.reserve(text.size() / shortest_line + 1);
  std::vector<std::string_view> fields;
  std::string_view rest = text;
  done = {};
  while (!rest.empty()) {
    if (scan_ != Scan::none) {
      const std::size_t before = entries.size();
      const auto scan = [&](std::size_t most) {
        const char* next = rest.data();
        entries.resize(before + most);
        entries.resize(before + scan_entries(next, next + rest.size(), syntax_,
                                             scan_ == Scan::two_ids_and_value,
                                             entries.data() + before, most));
        return static_cast<std::size_t>(next - rest.data());
      };
      std::size_t bytes = scan(std::min(limit - before, rest.size() / shortest_line));
      const std::size_t sound = screen(std::span{entries}.subspan(before));
      // Stopping short of an unsound entry leaves it to parse_line, which says what is wrong.
      if (before + sound < entries.size()) bytes = scan(sound);
      rest.remove_prefix(bytes);
      done.lines += sound;
    }
    done.bytes = text.size() - rest.size();
    const std::string_view whole_line = take_line(rest);
    const std::string_view line = trim(whole_line);
    // A leading tab may stand for an empty first field.
    split_fields(whole_line.substr(0, whole_line.find('\n')), field_separator_, fields);
    const bool named_data = schema->named && line.starts_with('#') && line.size() > 1 &&
                            !is_blank(line[1]) && line[1] != '#';
    if (!fields.empty() && (named_data || !is_comment(line)) && line != repeated_header_ &&
        line != "\x1a") {
      if (entries.size() == limit) return;
      const std::size_t record = entries.size();
      try {
        parse_line(fields, batch);
      } catch (const InputError& error) {
        throw RecordError{record, error.what()};
      }
    }
    if (!whole_line.empty()) ++done.lines;
  }
  done.bytes = text.size();
}

}  // namespace weir
