#include <filesystem>

#include <fmt/format.h>

#include <weir/io/input.hpp>
#include <weir/io/socket.hpp>

namespace weir {
namespace {

template <typename Step>
auto about(const std::string& name, const Step& step) {
  try {
    return step();
  } catch (const Error&) {
    rethrow_at(std::current_exception(), name);
  }
}

bool is_file(const std::string& path) {
  std::error_code ignored;
  const auto status = std::filesystem::status(path, ignored);
  return path != "-" && (is_regular_file(status) || is_directory(status));
}

constexpr std::string_view layer_mark = ", layer ";

/// The end of a way of reading, if it names a layer.
std::string_view layer_part(std::string_view reading) {
  return reading.substr(std::min(reading.find(layer_mark), reading.size()));
}

/// The options that change what the same bytes mean.
std::string way_of_reading(const ReadOptions& options) {
  const auto shown = [](const auto& option) { return option ? static_cast<int>(*option) : -1; };
  return fmt::format("unweighted {}, names {}, header {}, separator {}, decimal {}, dates {}{}",
                     options.unweighted, shown(options.named_vertices), shown(options.header),
                     shown(options.separator), shown(options.decimal_point),
                     static_cast<int>(options.dates),
                     options.layer ? std::string{layer_mark} + *options.layer : "");
}

}  // namespace

Input::Input(const std::string& path, std::size_t position, const ReadOptions& options,
             Outlet& outlet)
    : path_{&path}, options_{&options}, outlet_{&outlet}, place_{position}, file_{is_file(path)} {
  if (options.ledger == nullptr) return;
  const InputRecord record{.name = name_in_ledger(), .file = file_};
  place_.reset();
  if (!file_ || !options.ledger->had(record.name)) place_ = options.ledger->add(record);
}

std::string Input::name_in_ledger() const {
  return file_ ? std::filesystem::weakly_canonical(*path_).string() : *path_;
}

void Input::open(const Demand& demand, const std::shared_ptr<Allowance>& allowance) {
  if (unchanged_) return;
  const auto folder = about(name(), [&] { return find_tenx_folder(*path_); });
  const std::string shown = folder ? folder->matrix : name();
  const auto descriptor = std::make_shared<Descriptor>(about(shown, [&] {
    if (folder) return Descriptor::open(folder->matrix);
    return is_address(*path_) ? connect_to(*path_, *outlet_) : Descriptor::open(*path_);
  }));
  Ledger* const ledger = options_->ledger;
  if (!place_) {
    place_ = ledger->claim(name_in_ledger(), [&](const InputRecord& earlier) {
      return earlier.finished && earlier.file_size == descriptor->size() &&
             earlier.modified == descriptor->modified();
    });
    unchanged_ = place_.has_value();
  }
  if (unchanged_) {
    const std::string before = ledger->at(*place_).reading;
    if (layer_part(before) != layer_part(way_of_reading(*options_)))
      throw InputError{name() + ": the state holds it already, read with another `layer`"};
    ledger->bytes_read += descriptor->size();
    return;
  }

  descriptor->on_read = [outlet = outlet_, ledger](std::size_t bytes) {
    if (outlet->stopping()) throw Stopped{};
    if (ledger != nullptr) ledger->bytes_read += bytes;
  };
  auto opened = std::make_unique<Opened>();
  opened->size = descriptor->size();
  opened->modified = descriptor->modified();
  ReadOptions options = *options_;
  options.notice = [&](const std::string& notice) { opened->notices.push_back(notice); };
  opened->reader.emplace(shown, descriptor, options, demand, allowance, folder);
  opened_ = std::move(opened);
}

bool Input::start() {
  if (!opened_) return false;
  Ledger* const ledger = options_->ledger;
  std::optional<InputRecord> record = InputRecord{};
  if (ledger != nullptr) record = about(name(), [&] { return take_up_record(); });
  if (!record) return false;
  for (const std::string& notice : opened_->notices) options_->notice(notice);

  const std::size_t place = place_.value();
  Reader::Delivery delivery{.input = static_cast<std::uint32_t>(place),
                            .may_break_off = is_address(*path_)};
  if (ledger != nullptr) {
    delivery.digest = options_->digests;
    delivery.hold_last_line = options_->hold_last_lines && file_;
    delivery.observer.progressed = [ledger, place](const InputRecord& now) {
      ledger->set(place, now);
    };
  }
  const ReadOptions::Share& share = options_->share;
  if (share.parts > 1 && reader()->divide(share)) {
    record->part = share.part;
    record->parts = share.parts;
    record->file_size = share.file_size;
    delivery.hold_last_line = false;
  } else if (share.part > 0) {
    if (ledger != nullptr) ledger->set(place, {});
    return false;
  }
  reader()->begin(*std::move(record), std::move(delivery));
  return true;
}

std::optional<std::size_t> Input::find_earlier(const FileHead& head) {
  Ledger& ledger = *options_->ledger;
  const std::string own_name = name_in_ledger();
  const auto continued = [&](const InputRecord& earlier) {
    return head.continues(earlier, own_name);
  };
  const auto resembled = [&](const InputRecord& earlier) { return head.resembles(earlier); };
  const bool second_turn = std::exchange(postponed_, false);
  if (!place_) place_ = ledger.claim(own_name, &InputRecord::is_empty);
  if (const auto place = ledger.claim(own_name, continued)) return place;
  if (const auto place = ledger.claim_any(continued)) return place;
  if (place_) return std::nullopt;
  if (!second_turn) {
    postponed_ = true;
    return std::nullopt;
  }
  if (const auto place = ledger.claim(own_name, resembled)) return place;
  opened_->notices.push_back(
      name() + " does not hold what the state has under that name, so it is added as a new file");
  return std::nullopt;
}

/// Gives nothing if the input is postponed.
std::optional<InputRecord> Input::take_up_record() {
  Ledger& ledger = *options_->ledger;
  const FileHead head = reader()->head();
  const std::optional<std::size_t> earlier = file_ ? find_earlier(head) : std::nullopt;
  if (postponed_) return std::nullopt;

  InputRecord record = earlier ? ledger.at(*earlier) : InputRecord{};
  record.name = name_in_ledger();
  record.file = file_;
  record.file_size = opened_->size;
  record.modified = opened_->modified;
  record.head_digest = head.digest();
  record.line_marks = head.marks();
  record.last_line.reset();
  // Most inputs have no options, and there may be very many of them.
  const std::string usual = way_of_reading({});
  const std::string reading = way_of_reading(*options_);
  if (!earlier) {
    if (reading != usual) record.reading = reading;
    if (!place_) place_ = ledger.add(record);
    return record;
  }

  if (record.torn)
    throw InputError{"the state holds a part of it from which the pass cannot go on"};
  const std::string& before = record.reading.empty() ? usual : record.reading;
  if (before != reading)
    throw InputError{"it was begun with other options for reading it: " + before};
  if (place_) ledger.set(*place_, {});
  place_ = earlier;
  reader()->pass_over(record);
  return record;
}

}  // namespace weir
