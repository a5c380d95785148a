#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include <sys/stat.h>
#include <unistd.h>

#include <weir/io/input.hpp>
#include <weir/io/open.hpp>
#include <weir/io/socket.hpp>
#include <weir/io/text/tokens.hpp>

namespace weir {
namespace {

// Enough for the usual windows of every codec: 8 MiB at zstd -19 and xz -6.
constexpr std::size_t bytes_per_file = 12_MiB;
constexpr std::size_t most_files_at_once = 8;

constexpr std::size_t most_held_lines = 100;
constexpr std::size_t longest_blank_file = 4_KiB;

std::unique_ptr<Window> open_window(const std::string& path) {
  auto window = std::make_unique<Window>(std::make_shared<Descriptor>(Descriptor::open(path)),
                                         std::make_shared<Allowance>(MemoryPlan{}), false);
  look_through_compression(*window);
  return window;
}

/// ".csv.gz"
std::string ending_of(const InputPath& input) {
  if (input.in_folder) return {};
  const std::filesystem::path path{input.path};
  return path.stem().extension().string() + path.extension().string();
}

/// Takes the inputs of a pass in turn, or files a group at a time.
class Inputs {
 public:
  Inputs(ReadOptions options, Outlet& outlet) : options_{std::move(options)}, outlet_{outlet} {}

  void read(const std::vector<InputPath>& paths) {
    // A misspelt last name should not cost the hours spent on those before it.
    for (const auto& [path, in_folder, keys] : paths) {
      if (path != "-" && !is_address(path) && ::access(path.c_str(), R_OK) != 0)
        throw_errno(path + ": cannot open it");
    }
    if (options_.ledger == nullptr || !options_.ledger->resumes()) note_repeats(paths);
    // An option that only some of the formats have a use for is no mistake.
    const auto is_alike = [&](const InputPath& input) {
      return ending_of(input) == ending_of(paths.front());
    };
    if (!std::ranges::all_of(paths, is_alike)) options_.given.clear();
    // A line is held with its schema, which would be too much for every one of very many files.
    options_.hold_last_lines &= paths.size() <= most_held_lines;
    // Listing all of them first makes a state that is saved between two inputs incomplete.
    std::vector<Input> inputs;
    inputs.reserve(paths.size());
    for (const InputPath& path : paths) inputs.emplace_back(path, inputs.size(), options_, outlet_);
    // The groups follow from the budget alone, so that the answer does not depend on the threads.
    const std::size_t group_size =
        std::clamp<std::size_t>(outlet_.plan().window / bytes_per_file, 1, most_files_at_once);
    try {
      if (options_.share.first_input) announce_columns(*options_.share.first_input);
      for (std::span<Input> rest{inputs}; !rest.empty() && !outlet_.stopping();) {
        const std::span<Input> group = rest.first(std::min(group_size, rest.size()));
        rest = rest.subspan(group.size());
        if (open_together(group)) {
          read_together(group);
        } else {
          read_in_turn(group);
        }
      }
      for (Input& input : inputs) {
        while (input.postponed() && !outlet_.stopping()) read_in_turn({&input, 1});
      }
    } catch (const Stopped&) {  // The ledger shows what is unfinished.
    }
  }

 private:
  void note_repeats(const std::vector<InputPath>& paths) const {
    std::set<std::pair<dev_t, ino_t>> files;
    for (const auto& [path, in_folder, keys] : paths) {
      struct stat status{};
      if (::stat(path.c_str(), &status) == 0 &&
          (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) &&
          !files.emplace(status.st_dev, status.st_ino).second)
        options_.notice(path + " is named more than once, and is counted each time");
    }
  }

  /// Gives the sinks an empty batch of an input that another process reads, if its columns or its
  /// being complex hold for the inputs after it.
  void announce_columns(const InputPath& path) {
    ReadOptions options = options_;
    options.ledger = nullptr;
    Input input{path, 0, options, outlet_};
    if (!input.file()) return;
    input.open(demand_, std::make_shared<Allowance>(outlet_.plan()));
    remember_columns(input);
    const std::shared_ptr<const Schema> schema = input.reader()->schema();
    if (schema->layout == Layout::table || schema->complex)
      outlet_.send(0, [&](Parcel& parcel) { parcel.batch.schema = schema; });
  }

  void read_in_turn(std::span<Input> group) {
    for (Input& input : group) input.close();
    for (Input& input : group) {
      if (outlet_.stopping()) return;
      input.open(demand_, whole_);
      remember_columns(input);
      if (input.start()) input.reader()->send_all(outlet_);
      input.close();
    }
  }

  /// Returns false if some input needs all the room or has a fault, which its turn will show.
  bool open_together(std::span<Input> group) {
    if (group.size() == 1 || !std::ranges::all_of(group, &Input::file)) return false;
    std::atomic<bool> fit = true;
    const auto open = [&](Input& input) {
      const auto allowance = std::make_shared<Allowance>(outlet_.plan(), group.size());
      try {
        input.open(demand_, allowance);
        if (input.reader() != nullptr && input.reader()->footprint() > allowance->room() * 3 / 4)
          fit = false;
      } catch (const Error&) {
        fit = false;
      }
    };
    const Demand before = demand_;
    const bool settled_before = settled_;
    std::span<Input> rest = group;
    for (; !settled_ && !rest.empty(); rest = rest.subspan(1)) {
      open(rest.front());
      remember_columns(rest.front());
    }
    outlet_.share_out(rest.size(), [&](std::size_t at) { open(rest[at]); });
    if (fit) return true;
    demand_ = before;
    settled_ = settled_before;
    return false;
  }

  void read_together(std::span<Input> group) {
    whole_->idle_helper.reset();
    std::vector<Reader*> readers;
    for (Input& input : group) {
      if (input.start()) readers.push_back(input.reader());
    }
    if (options_.interleave && std::ranges::any_of(readers, &Reader::compressed)) {
      interleave(readers);
    } else {
      for (Reader* const reader : readers) reader->send_all(outlet_);
    }
    for (Input& input : group) input.close();
  }

  // The turn goes by what has been sent, so a resumed pass goes on in the same order.
  void interleave(std::vector<Reader*> readers) {
    std::vector<Reader*> ready;
    while (!readers.empty()) {
      Reader* const next = *std::ranges::min_element(readers, {}, &Reader::bytes_sent);
      if (std::ranges::count(ready, next) == 0) {
        outlet_.share_out(readers.size(), [&](std::size_t at) { readers[at]->read_ahead(); });
        ready = readers;
      }
      std::erase(ready, next);
      if (!next->send_next(outlet_)) std::erase(readers, next);
    }
  }

  /// Later tables are read with the columns of the first, whatever their order.
  void remember_columns(Input& input) {
    const Reader* const reader = input.reader();
    if (reader == nullptr) return;
    const Schema& schema = *reader->schema();
    const bool typed = schema.typing != Schema::Typing::unknown;
    settled_ |= typed;
    if (demand_.field_names.empty()) demand_.field_names = reader->field_names();
    if (schema.columns.empty()) return;
    if (demand_.known_columns.empty() && typed) demand_.known_columns = schema.columns;
    if (std::exchange(demand_.last_column, false) && !demand_.columns.empty())
      demand_.columns.push_back(schema.columns.back().name);
  }

  ReadOptions options_;
  Outlet& outlet_;
  std::shared_ptr<Allowance> whole_ = std::make_shared<Allowance>(outlet_.plan(), 1, &outlet_);
  Demand demand_ = outlet_.demand();
  bool settled_ = false;  // The demand has all that later inputs learn from earlier ones.
};

}  // namespace

std::vector<std::string> files_of(const std::string& input) {
  try {
    const std::vector<InputPath> listed = list_inputs({input}, [](const std::string&) {});
    if (listed.front().in_folder) {
      std::vector<std::string> files(listed.size());
      std::ranges::transform(listed, files.begin(), &InputPath::path);
      return files;
    }
    if (const auto folder = find_tenx_folder(input))
      return {folder->matrix, folder->features, folder->barcodes};
  } catch (const Error&) {  // Reading it will say what is wrong.
  }
  return {input};
}

std::uint64_t stored_bytes(const std::string& input, std::error_code& no_size) {
  std::vector<std::string> files = files_of(input);
  // The progress through a 10x folder is that through its matrix.
  if (files.front() != input && has_tenx_matrix(input)) files.resize(1);
  std::uint64_t bytes = 0;
  for (const std::string& file : files) bytes += std::filesystem::file_size(file, no_size);
  return bytes;
}

std::vector<bool> may_be_known(const std::vector<InputPath>& paths,
                               const std::vector<InputRecord>& earlier, const ReadOptions& options,
                               const Demand& demand) {
  std::vector<bool> known(paths.size());
  if (earlier.empty()) return known;
  ReadOptions quiet = options;
  quiet.notice = [](const std::string&) {};
  quiet.given.clear();
  std::map<std::uint64_t, std::size_t> by_first_line;
  for (std::size_t at = 0; at < paths.size(); ++at) {
    std::error_code ignored;
    const std::string file = files_of(paths[at].path).front();
    if (file == "-" || !std::filesystem::is_regular_file(file, ignored)) continue;
    try {
      Reader reader{file,
                    std::make_shared<Descriptor>(Descriptor::open(file)),
                    quiet,
                    demand,
                    std::make_shared<Allowance>(MemoryPlan{}),
                    find_tenx_folder(paths[at].path),
                    &paths[at]};
      const FileHead head = reader.head();
      const std::string name = std::filesystem::weakly_canonical(paths[at].path);
      known[at] = std::ranges::any_of(earlier, [&](const InputRecord& record) {
        return record.name == name || head.overlaps(record);
      });
      const auto [first, is_first] = by_first_line.emplace(head.first_line(), at);
      if (!is_first) known[first->second] = known[at] = true;
    } catch (const InputError&) {
      known[at] = true;  // Its turn will show whether it is empty or faulty.
    }
  }
  return known;
}

std::string start_of_file(const std::string& path, std::size_t size) {
  const auto window = open_window(path);
  window->require(size);
  return std::string{window->text().substr(0, size)};
}

bool is_blank_file(const std::string& path) {
  try {
    const std::string start = start_of_file(path, longest_blank_file);
    return start.size() < longest_blank_file && trim(start).empty();
  } catch (const Error&) {
    return false;
  }
}

void each_line(const std::string& path, const std::function<void(std::string_view)>& visit) {
  try {
    const auto window = open_window(path);
    std::size_t empty_lines = 0;
    for (auto line = window->peek_line(); line; line = window->peek_line()) {
      const std::string_view text =
          trim(line->substr(line->starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
      if (text.empty()) {
        ++empty_lines;
      } else {
        for (; empty_lines > 0; --empty_lines) visit({});
        visit(text);
      }
      window->skip(line->size());
    }
  } catch (const Error&) {
    rethrow_at(std::current_exception(), path);
  }
}

Source open_all(std::vector<std::string> inputs, ReadOptions options) {
  return Source{[inputs = std::move(inputs), options = std::move(options)](Outlet& outlet) {
    const std::vector<InputPath> listed = list_inputs(
        inputs, options.notice,
        options.ledger != nullptr ? options.ledger->records() : std::vector<InputRecord>{});
    Inputs{options, outlet}.read(listed);
  }};
}

Source open_listed(std::vector<InputPath> inputs, ReadOptions options) {
  return Source{[inputs = std::move(inputs), options = std::move(options)](Outlet& outlet) {
    Inputs{options, outlet}.read(inputs);
  }};
}

}  // namespace weir
