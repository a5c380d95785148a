#include <filesystem>

#include <fmt/format.h>
#include <unistd.h>

#include <weir/io/open.hpp>
#include <weir/io/reader.hpp>
#include <weir/io/socket.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

class Inputs {
 public:
  Inputs(ReadOptions options, Outlet& outlet)
      : options_{std::move(options)},
        outlet_{outlet},
        allowance_{std::make_shared<Allowance>(outlet.plan())} {}

  void read(const std::vector<std::string>& inputs) {
    // A misspelt last name should not cost the hours spent on those before it.
    for (const std::string& input : inputs) {
      if (input != "-" && !is_address(input) && ::access(input.c_str(), R_OK) != 0)
        throw_errno(input + ": cannot open it");
    }
    // Listing all of them first makes a state that is saved between two inputs incomplete.
    std::vector<std::size_t> places;
    for (const std::string& input : inputs) {
      if (options_.ledger == nullptr) break;
      InputRecord record{.name = input};
      std::error_code ignored;
      record.file = input != "-" && std::filesystem::is_regular_file(input, ignored);
      if (record.file) record.name = std::filesystem::canonical(input);
      const auto earlier = record.file ? options_.ledger->claim(record, false) : std::nullopt;
      places.push_back(earlier ? *earlier : options_.ledger->add(record));
    }
    try {
      for (std::size_t at = 0; at < inputs.size() && !outlet_.stopping(); ++at)
        read_one(inputs[at], places.empty() ? at : places[at]);
    } catch (const Stopped&) {  // The ledger shows what is unfinished.
    }
  }

 private:
  template <typename Step>
  static auto about(const std::string& name, const Step& step) {
    try {
      return step();
    } catch (const Error&) {
      rethrow_at(std::current_exception(), name);
    }
  }

  void read_one(const std::string& input, std::size_t place) {
    const std::string name = input == "-" ? "standard input" : input;
    const auto descriptor = std::make_shared<Descriptor>(about(name, [&] {
      return is_address(input) ? connect_to(input, outlet_) : Descriptor::open(input);
    }));
    Ledger* const ledger = options_.ledger;
    descriptor->on_read = [this, ledger](std::size_t bytes) {
      if (outlet_.stopping()) throw Stopped{};
      if (ledger != nullptr) ledger->bytes_read += bytes;
    };

    InputRecord record = ledger != nullptr ? ledger->at(place) : InputRecord{};
    if (record.finished && record.file_size == descriptor->size() &&
        record.modified == descriptor->modified()) {
      ledger->bytes_read += record.file_size;
      return;
    }
    Reader reader{name, descriptor, options_, demand_, allowance_};
    Reader::Delivery delivery{.input = static_cast<std::uint32_t>(place),
                              .may_break_off = is_address(input)};
    if (ledger != nullptr) {
      record.file_size = descriptor->size();
      record.modified = descriptor->modified();
      about(name, [&] { continue_from(reader, record, place); });
      delivery.digest = options_.digests;
      delivery.observer.progressed = [ledger, place](const InputRecord& now) {
        ledger->set(place, now);
      };
    }
    if (options_.parts > 1) {
      if (reader.divide(options_.part, options_.parts)) {
        record.part = options_.part;
        record.parts = options_.parts;
      } else if (options_.part > 0) {
        if (ledger != nullptr) ledger->set(place, {});
        return;
      }
    }
    remember_columns(reader);
    reader.deliver(outlet_, record, delivery);
  }

  void continue_from(Reader& reader, InputRecord& record, std::size_t& place) const {
    Ledger& ledger = *options_.ledger;
    if (record.bytes == 0) {
      record.head_digest = reader.head_digest();
      record.reading = reading();
      const auto original = record.file ? ledger.claim(record, true) : std::nullopt;
      if (!original) return;
      ledger.set(std::exchange(place, *original), {});
      InputRecord copy = ledger.at(place);
      copy.name = record.name;
      copy.modified = record.modified;
      record = copy;
    }
    if (record.torn)
      throw InputError{"the state holds a part of it from which the pass cannot go on"};
    if (record.reading != reading())
      throw InputError{"it was begun with other options for reading it: " + record.reading};
    reader.pass_over(record);
  }

  /// The options that change what the same bytes mean.
  [[nodiscard]] std::string reading() const {
    const auto shown = [](const auto& option) { return option ? static_cast<int>(*option) : -1; };
    return fmt::format("unweighted {}, names {}, header {}, separator {}, decimal {}, dates {}",
                       options_.unweighted, shown(options_.named_vertices), shown(options_.header),
                       shown(options_.separator), shown(options_.decimal_point),
                       static_cast<int>(options_.dates));
  }

  /// Later tables are read with the columns of the first, whatever their order.
  void remember_columns(const Reader& reader) {
    const Schema& schema = *reader.format().schema;
    if (schema.columns.empty()) return;
    if (demand_.field_names.empty()) demand_.field_names = reader.format().field_names;
    // A header alone says nothing of types.
    if (demand_.known_columns.empty() && !reader.between_records())
      demand_.known_columns = schema.columns;
    if (std::exchange(demand_.last_column, false) && !demand_.columns.empty()) {
      demand_.columns.push_back(schema.columns.back().name);
    }
  }

  ReadOptions options_;
  Outlet& outlet_;
  Demand demand_ = outlet_.demand();
  std::shared_ptr<Allowance> allowance_;
};

}  // namespace

std::vector<std::string> read_lines(const std::string& path) {
  try {
    Window window{std::make_shared<Descriptor>(Descriptor::open(path)),
                  std::make_shared<Allowance>(MemoryPlan{}), false};
    look_through_compression(window);
    std::vector<std::string> lines;
    for (auto line = window.peek_line(); line; line = window.peek_line()) {
      lines.emplace_back(
          trim(line->substr(line->starts_with(byte_order_mark) ? byte_order_mark.size() : 0)));
      window.skip(line->size());
    }
    while (!lines.empty() && lines.back().empty()) lines.pop_back();
    return lines;
  } catch (const Error&) {
    rethrow_at(std::current_exception(), path);
  }
}

Source open_all(std::vector<std::string> inputs, ReadOptions options) {
  return Source{[inputs = std::move(inputs), options = std::move(options)](Outlet& outlet) {
    Inputs{options, outlet}.read(inputs);
  }};
}

}  // namespace weir
