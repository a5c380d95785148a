#include <algorithm>

#include <weir/io/formats/entry_lines.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {

bool is_comment(std::string_view trimmed_line) {
  return trimmed_line.starts_with('%') || trimmed_line.starts_with('#') ||
         trimmed_line.starts_with("//");
}

bool is_hashtag(std::string_view text) {
  return text.size() > 1 && text[0] == '#' && !is_blank(text[1]) && text[1] != '#';
}

void EntryLines::scan(const char*& text, const char* end, std::size_t most, Batch& batch) const {
  if (!scanned_values_) return;
  const std::size_t before = batch.entries.size();
  const auto resize = [&](std::size_t more) {
    batch.entries.resize(before + more);
    if (schema->complex) batch.imaginary.resize(before + more);
  };
  most = std::min(most, static_cast<std::size_t>(end - text) / shortest_line);
  resize(most);
  resize(scan_entries(text, end, syntax_,
                      {*scanned_values_, batch.entries.data() + before,
                       schema->complex ? batch.imaginary.data() + before : nullptr},
                      most));
}

void EntryLines::parse(std::string_view text, std::size_t limit, Batch& batch, Extent& done) const {
  Buffer<Entry>& entries = batch.entries;
  entries.reserve(text.size() / shortest_line + 1);
  std::vector<std::string_view> fields;
  std::string_view rest = text;
  done = {};
  while (!rest.empty()) {
    const std::size_t before = entries.size();
    const char* next = rest.data();
    scan(next, next + rest.size(), limit - before, batch);
    rest.remove_prefix(static_cast<std::size_t>(next - rest.data()));
    done.lines += entries.size() - before;
    done.bytes = text.size() - rest.size();
    const std::string_view whole_line = take_line(rest);
    const std::string_view line = trim(whole_line);
    // A leading tab may stand for an empty first field.
    split_fields(whole_line.substr(0, whole_line.find('\n')), field_separator_, fields, &batch);
    const bool named_data = schema->named && is_hashtag(line);
    if (!fields.empty() && (named_data || !is_comment(line)) && line != repeated_header_ &&
        line != "\x1a") {
      if (entries.size() == limit) return;
      const std::size_t record = entries.size();
      try {
        parse_line(fields, batch);
      } catch (const InputError& error) {
        throw RecordError{record, error.what()};
      }
    } else if (!whole_line.empty()) {
      ++done.skipped_lines;
    }
    if (!whole_line.empty()) ++done.lines;
  }
  done.bytes = text.size();
}

}  // namespace weir
