#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <weir/io/state_description.hpp>

namespace weir {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ValueSpelling, point, dates)

void to_json(json& object, const Column& column) {
  object = {{"name", column.name}, {"categorical", column.categorical}, {"origin", column.origin}};
  if (column.instants) object["instants"] = true;
  if (column.spelling) object["spelling"] = *column.spelling;
}

void from_json(const json& object, Column& column) {
  column = {object.at("name"), object.at("categorical"), object.at("origin")};
  column.instants = object.contains("instants");
  if (object.contains("spelling")) column.spelling = object.at("spelling").get<ValueSpelling>();
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Schema, input, layout, symmetry, named, labelled, first_id,
                                   columns, bipartite, first_id_known)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entry, row, column, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputRecord::Share, end, digest)
// As formats 1 to 3 have it.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputRecord, name, file, reading, file_size, modified,
                                   head_digest, part, parts, bytes, digest, lines, records, entries,
                                   declared_entries, finished, torn, cut_off)

namespace {

constexpr int deepest_description = 8;

json to_description(const SavedValues& fields) {
  json object = json::object();
  for (const auto& field : fields) {
    std::visit([&](const auto& value) { object[field.first] = value; }, field.second);
  }
  return object;
}

SavedValues from_description(const json& object) {
  SavedValues fields;
  for (const auto& [name, value] : object.items()) {
    if (value.is_number_unsigned()) {
      fields[name] = value.get<std::uint64_t>();
    } else if (value.is_number()) {
      fields[name] = value.get<double>();
    } else if (value.is_string()) {
      fields[name] = value.get<std::string>();
    } else {
      fields[name] = value.get<std::vector<std::string>>();
    }
  }
  return fields;
}

json to_description(const LastLine& line) {
  const Batch& batch = *line.batch;
  return {{"bytes", line.bytes},      {"digest", line.digest}, {"schema", *batch.schema},
          {"entries", batch.entries}, {"names", batch.names},  {"values", batch.values},
          {"levels", batch.levels}};
}

bool is_one_record(const Batch& batch) {
  const Schema& schema = *batch.schema;
  if (schema.layout == Layout::sparse_rows)
    return schema.labelled && batch.values.size() == 1 && schema.columns.empty();
  if (schema.layout == Layout::entries) {
    return schema.symmetry == Symmetry::edge_list && batch.entries.size() == 1 &&
           std::isfinite(batch.entries.front().value) &&
           batch.names.size() == (schema.named ? 2 : 0);
  }
  if (schema.layout != Layout::table || schema.columns.empty() ||
      batch.values.size() != schema.columns.size())
    return false;
  for (std::size_t at = 0; at < batch.values.size(); ++at) {
    const bool has_level = batch.values[at] == 0 && batch.levels.size() == batch.values.size() &&
                           !batch.levels[at].empty();
    if (schema.columns[at].categorical && !std::isnan(batch.values[at]) && !has_level) return false;
  }
  return true;
}

LastLine last_line_of(const json& line) {
  const auto batch = std::make_shared<Batch>();
  batch->schema = std::make_shared<Schema>(line.at("schema").get<Schema>());
  line.at("entries").get_to(batch->entries);
  line.at("values").get_to(batch->values);
  line.at("levels").get_to(batch->levels);
  for (const json& name : line.at("names")) batch->names.push_back(batch->keep_name(name));
  const bool left_out = batch->entries.empty() && batch->values.empty() && batch->names.empty();
  if (batch->schema->layout == Layout::sparse_rows && !left_out)
    batch->row_ends = {static_cast<std::uint32_t>(batch->entries.size())};
  if (!left_out && !is_one_record(*batch)) throw_damaged("a last line is not one record");
  return {batch, line.at("bytes"), line.at("digest"), true};
}

/// The fields of a record in their saved order. `Record` may be const.
template <typename Record>
auto listed_fields(Record& record) {
  return std::tie(record.name, record.file, record.reading, record.file_size, record.modified,
                  record.head_digest, record.identity, record.part, record.parts, record.bytes,
                  record.digest, record.lines, record.records, record.entries,
                  record.declared_entries, record.finished, record.torn, record.cut_off,
                  record.skipped_lines, record.line_marks, record.triangle, record.milestones,
                  record.shares, record.counts_apart);
}

/// Each record is packed on its own, since a tree of very many would not fit the budget.
json pack_inputs(const std::vector<InputRecord>& inputs) {
  json packed = json::array();
  for (const InputRecord& input : inputs) {
    json fields = std::apply([](const auto&... each) { return json::array({each...}); },
                             listed_fields(input));
    if (input.last_line) fields.push_back(to_description(*input.last_line));
    std::string bytes;
    json::to_msgpack(fields, bytes);
    packed.push_back(bytes);
  }
  return packed;
}

/// Refuses nesting that would overflow the parser's stack, before anything is built.
struct DepthCheck final : json::json_sax_t {
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return false; }
  bool key(string_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return ++depth <= deepest_description; }
  bool start_array(std::size_t /*size*/) override { return ++depth <= deepest_description; }
  bool end_object() override { return --depth >= 0; }
  bool end_array() override { return --depth >= 0; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const json::exception& /*error*/) override {
    return false;
  }

  int depth = 0;
};

json unpack(std::string_view packed) {
  DepthCheck shallow;
  if (!json::sax_parse(packed, &shallow, json::input_format_t::msgpack))
    throw_damaged("its description cannot be read");
  return json::from_msgpack(packed);
}

InputRecord unpack_input(const json& saved) {
  if (!saved.is_string()) return saved.get<InputRecord>();
  const json fields = unpack(saved.get_ref<const std::string&>());
  InputRecord input;
  std::size_t at = 0;
  std::apply([&](auto&... each) { (fields.at(at++).get_to(each), ...); }, listed_fields(input));
  if (at < fields.size()) input.last_line = std::make_shared<LastLine>(last_line_of(fields.at(at)));
  return input;
}

}  // namespace

void throw_damaged(std::string_view cause) {
  throw InputError{fmt::format("the state is damaged: {}", cause)};
}

std::string pack_description(const State& state, std::size_t first_segment) {
  const Snapshot& sketch = state.sketch;
  json sizes = json::object();
  for (const auto& [name, array] : sketch.arrays) sizes[name] = array.size();
  json log = json::array();
  for (const Chunk& segment : std::span{sketch.log.segments}.subspan(first_segment))
    log.push_back(segment.size());
  // MessagePack, unlike JSON, keeps names that are not UTF-8 and numbers that are not finite.
  std::string packed;
  json description{{"kind", sketch.kind},
                   {"version", sketch.version},
                   {"parameters", to_description(sketch.parameters)},
                   {"facts", to_description(sketch.facts)},
                   {"arrays", sizes},
                   {"log", log},
                   {"recipe", to_description(state.recipe)}};
  description["inputs"] = pack_inputs(state.inputs);
  json::to_msgpack(description, packed);
  return packed;
}

StateDescription unpack_description(std::string_view packed) {
  try {
    const json fields = unpack(packed);
    StateDescription description{{{.kind = fields.at("kind"),
                                   .parameters = from_description(fields.at("parameters")),
                                   .facts = from_description(fields.at("facts")),
                                   .version = fields.value("version", 1U)}}};
    for (const json& saved : fields.at("inputs")) {
      const InputRecord& input = description.state.inputs.emplace_back(unpack_input(saved));
      if (input.last_line) description.state.sketch.pending.push_back(input.last_line->batch);
    }
    fields.at("arrays").get_to(description.array_bytes);
    fields.value("log", json::array()).get_to(description.segment_bytes);
    description.state.recipe = from_description(fields.value("recipe", json::object()));
    return description;
  } catch (const json::exception&) {
    throw_damaged("its description lacks a field");
  }
}

}  // namespace weir
