#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include <weir/io/input.hpp>
#include <weir/io/open.hpp>
#include <weir/io/text/tokens.hpp>

// A resumed pass counts each record once, under whatever name a file comes. The head of a file
// finds the records that it may overlap, and reading it on tells whether it does.
namespace weir {
namespace {

constexpr const char* has_changed =
    "it has changed since the state was saved, so the pass cannot go on from there";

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

/// "log.1.csv.gz" and "log.csv.1" may have been "log.csv".
bool may_be_renamed(const std::filesystem::path& name, const std::filesystem::path& before) {
  const std::string stem = before.stem();
  const std::string now = name.filename();
  return now.starts_with(stem) && (now.size() == stem.size() || !is_digit(now[stem.size()]));
}

bool have_related_names(const std::string& name, const InputRecord& record) {
  return record.file && (may_be_renamed(name, record.name) || may_be_renamed(record.name, name));
}

/// Whether the file of that record has gone from its name, or has changed there.
bool has_moved_on(const InputRecord& record) {
  if (!record.file) return false;
  try {
    const Descriptor file{Descriptor::open(files_of(record.name).front())};
    return file.size() != record.file_size || file.modified() != record.modified;
  } catch (const IoError&) {
    return true;
  }
}

std::string source_of(const InputRecord& record) {
  return record.name == "-" ? "standard input" : record.name;
}

[[noreturn]] void throw_in_doubt(std::string_view relation, const InputRecord& record) {
  throw InputError{fmt::format(
      "it {} what the state has of {}, and may be the same data; if so, leave it out, and if not, "
      "read it from a pipe",
      relation, source_of(record))};
}

}  // namespace

void Input::require_same_layer(const InputRecord& record) const {
  if (layer_part(record.reading) != layer_part(way_of_reading(*options_)))
    throw InputError{name() + ": the state holds it already, read with another `layer`"};
}

/// Gives nothing if there is nothing to read, or not yet.
std::optional<InputRecord> Input::take_up_record() {
  Ledger& ledger = *options_->ledger;
  if (!place_) {
    place_ = ledger.claim(name_in_ledger(), &InputRecord::is_empty);
    counts_apart_ = place_ && ledger.at(*place_).counts_apart;
  }
  if (reader() == nullptr) {
    options_->notice(name() + " is empty");
    strike_off();
    return std::nullopt;
  }

  // The head does not last once the reader has moved on.
  const FileHead head = reader()->head();
  const LineMarks line_marks = head.marks();
  const std::uint64_t first_line = head.first_line();
  const bool may_be_known = file_ && ledger.resumes();
  const Turn turn = may_be_known ? find_record(head) : Turn::add;
  postponed_ = turn == Turn::postpone;
  if (turn == Turn::skip) strike_off();
  if (turn == Turn::skip || turn == Turn::postpone) return std::nullopt;

  InputRecord record = turn == Turn::go_on ? ledger.at(place_.value()) : InputRecord{};
  record.name = name_in_ledger();
  record.file = file_;
  record.file_size = opened_->size;
  record.modified = opened_->modified;
  record.head_digest = head.digest();
  record.line_marks = line_marks;
  record.last_line.reset();
  record.parts = 1;
  record.shares.clear();
  // Most inputs have no options, and there may be very many of them.
  const std::string reading = way_of_reading(*options_);
  if (reading != way_of_reading({})) record.reading = reading;
  if (!place_) place_ = ledger.add(record);
  if (may_be_known && options_->share.parts == 1) ledger.begin_file(*place_, first_line);
  return record;
}

Input::Turn Input::find_record(const FileHead& head) {
  Ledger& ledger = *options_->ledger;
  const std::string own_name = name_in_ledger();
  const auto continued = [&](const InputRecord& earlier) { return head.continues(earlier); };
  if (const auto own = ledger.claim(own_name, continued)) return go_on_from_own(*own);

  // A file that starts like one in hand is compared with all of that, once it has been read.
  if (ledger.has_begun(head.first_line()) && !counts_apart_) {
    if (!late_) return Turn::postpone;
    if (!ledger.await_files([&] { return outlet_->stopping(); })) throw Stopped{};
  }
  if (const auto found = find_overlap(head)) return compare_with(*found, head);
  if (!std::ranges::all_of(ruled_out_, &Ledger::Found::claimed)) throw InputError{has_changed};
  if (place_) return Turn::add;

  // The file that had this name may turn up among the other inputs.
  if (!late_) return Turn::postpone;
  const auto resembled = [&](const InputRecord& earlier) { return head.resembles(earlier); };
  if (const auto own = ledger.claim(own_name, resembled)) return go_on_from_own(*own);
  opened_->notices.push_back(
      name() + " does not hold what the state has under that name, so it is added as a new file");
  return Turn::add;
}

std::optional<Ledger::Found> Input::find_overlap(const FileHead& head) const {
  const Ledger& ledger = *options_->ledger;
  const std::string own_name = name_in_ledger();
  const auto overlapped = [&](const InputRecord& record) { return head.overlaps(record); };
  for (const Ledger::Found& found : ledger.find(head.first_line(), overlapped)) {
    if (std::ranges::count(ruled_out_, found.place, &Ledger::Found::place) > 0) continue;
    const InputRecord record = ledger.at(found.place);
    if (counts_apart_ && (found.claimed || !head.continues(record))) continue;
    if (!head.may_be_chance(record)) return found;
    // Two new files may begin alike, and so may a log that was begun anew.
    const bool both_new = !found.earlier && !have_related_names(own_name, record);
    const bool begun_anew = !head.continues(record) && ledger.had(own_name);
    if (!both_new && !begun_anew) return found;
  }
  return std::nullopt;
}

Input::Turn Input::go_on_from_own(std::size_t place) {
  const InputRecord record = options_->ledger->at(place);
  require_resumable(record);
  if (reader()->pass_over(record) != Reader::Match::holds_it) throw InputError{has_changed};
  return go_on_from(place);
}

Input::Turn Input::compare_with(const Ledger::Found& found, const FileHead& head) {
  const InputRecord record = options_->ledger->at(found.place);
  require_resumable(record);
  if (head.may_be_chance(record) && head.digest() != record.head_digest) {
    if (!head.continues(record)) throw_in_doubt("is the start of", record);
    if (!have_related_names(name_in_ledger(), record) && !has_moved_on(record))
      throw_in_doubt("begins with", record);
    opened_->notices.push_back(fmt::format("{} is taken to be {}, grown", name(), record.name));
  }
  const Reader::Match match = reader()->pass_over(record);
  if (match == Reader::Match::differs) return rule_out(found);
  if (match == Reader::Match::ends_sooner) return compare_shorter(found);

  // A copy with nothing new takes the record over only if that is free, so that the next pass can
  // tell it by its date.
  const std::size_t last_line = record.whole_bytes() - record.bytes;
  if (!reader()->has_more(found.claimed ? last_line + 1 : last_line)) {
    options_->notice(fmt::format("{} adds nothing to {}", name(), source_of(record)));
    return Turn::skip;
  }
  return go_on_from(found.place);
}

/// The state has no hash of just these bytes, so they are compared with the longer file itself.
Input::Turn Input::compare_shorter(const Ledger::Found& found) {
  if (!late_) return Turn::postpone;
  const InputRecord own = reader()->passed();
  opened_->reader.reset();
  const InputRecord longer = options_->ledger->at(found.place);
  if (!longer.file || !file_holds(longer.name, longer))
    throw_in_doubt("starts like, and is shorter than,", longer);
  if (!file_holds(longer.name, own)) return rule_out(found);
  options_->notice(fmt::format("{} adds nothing to {}", name(), longer.name));
  return Turn::skip;
}

/// The reader has moved on, so the next record takes another turn.
Input::Turn Input::rule_out(const Ledger::Found& found) {
  // The first turn may come before that of the file which the record belongs to.
  if (late_) ruled_out_.push_back(found);
  return Turn::postpone;
}

Input::Turn Input::go_on_from(std::size_t place) {
  const InputRecord record = options_->ledger->at(place);
  const std::string before = record.reading.empty() ? way_of_reading({}) : record.reading;
  if (before != way_of_reading(*options_))
    throw InputError{"it was begun with other options for reading it: " + before};
  if (reader()->inside_record()) {
    throw InputError{
        "its last line was only half written when the state was saved, and is counted there as it "
        "was; read it anew, or resume from an earlier state"};
  }
  if (reader()->is_known_by_samples() && record.modified != opened_->modified) {
    opened_->notices.push_back(fmt::format(
        "{} has another date than the file in the state, but is taken to be the same, since its "
        "size, its footer and samples of its bytes are",
        name()));
  }
  strike_off();
  place_ = place;
  return Turn::go_on;
}

bool Input::file_holds(const std::string& path, const InputRecord& record) const {
  ReadOptions quiet = *options_;
  quiet.notice = [](const std::string&) {};
  try {
    const auto file = std::make_shared<Descriptor>(Descriptor::open(files_of(path).front()));
    if (!file->regular()) return false;
    file->on_read = [outlet = outlet_](std::size_t) {
      if (outlet->stopping()) throw Stopped{};
    };
    Reader other{path, file, quiet, *opened_->demand, opened_->allowance, find_tenx_folder(path)};
    return other.pass_over(record) == Reader::Match::holds_it;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace weir
