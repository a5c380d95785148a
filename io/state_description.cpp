#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <weir/io/state_description.hpp>

namespace weir {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputRecord, name, file, reading, file_size, modified,
                                   head_digest, part, parts, bytes, digest, lines, records, entries,
                                   declared_entries, finished, torn, cut_off)

namespace {

using Fields = std::map<std::string, Snapshot::Value>;

constexpr int deepest_description = 8;

json to_description(const Fields& fields) {
  json object = json::object();
  for (const auto& field : fields) {
    std::visit([&](const auto& value) { object[field.first] = value; }, field.second);
  }
  return object;
}

Fields from_description(const json& object) {
  Fields fields;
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
  json::to_msgpack({{"kind", sketch.kind},
                    {"version", sketch.version},
                    {"parameters", to_description(sketch.parameters)},
                    {"facts", to_description(sketch.facts)},
                    {"arrays", sizes},
                    {"log", log},
                    {"inputs", state.inputs},
                    {"recipe", to_description(state.recipe.fields())}},
                   packed);
  return packed;
}

StateDescription unpack_description(std::string_view packed) {
  try {
    DepthCheck shallow;
    if (!json::sax_parse(packed, &shallow, json::input_format_t::msgpack))
      throw_damaged("its description cannot be read");
    const json fields = json::from_msgpack(packed);
    StateDescription description{{{.kind = fields.at("kind"),
                                   .parameters = from_description(fields.at("parameters")),
                                   .facts = from_description(fields.at("facts")),
                                   .version = fields.value("version", 1U)}}};
    fields.at("inputs").get_to(description.state.inputs);
    fields.at("arrays").get_to(description.array_bytes);
    fields.value("log", json::array()).get_to(description.segment_bytes);
    description.state.recipe =
        Recipe::from_fields(from_description(fields.value("recipe", json::object())));
    return description;
  } catch (const json::exception&) {
    throw_damaged("its description lacks a field");
  }
}

}  // namespace weir
