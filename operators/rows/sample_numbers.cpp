#include <algorithm>
#include <deque>

#include <weir/operators/rows/sample_numbers.hpp>

namespace weir {
namespace {

constexpr std::uint32_t earlier_pass = 0xffffffff;
constexpr std::uint64_t most_samples = std::uint64_t{1} << 62U;
constexpr std::size_t names_at_once = 4096;

void require_few_samples(std::uint64_t some, std::uint64_t more) {
  if (more > most_samples - some) throw InputError{"there are more than 2^62 rows"};
}

}  // namespace

// The same file may be named twice, and then has rows of its own each time.
std::size_t SampleNumbers::find(const Batch& batch) const {
  const bool starts_anew =
      batch.schema->layout == Layout::sparse_rows && batch.first_record == 0 && batch.records() > 0;
  for (const std::uint32_t place : {batch.input, earlier_pass}) {
    const auto found = std::ranges::find_if(open_, [&](const OpenInput& input) {
      return input.identity == batch.schema->identity && input.place == place &&
             input.declared_rows == batch.schema->rows && !starts_anew;
    });
    if (found != open_.end()) return static_cast<std::size_t>(found - open_.begin());
  }
  return open_.size();
}

std::uint64_t SampleNumbers::offset_of(const Batch& batch) const {
  const Schema& schema = *batch.schema;
  if (!has_row_ids(schema)) return first_id_ + size_;
  if (const std::size_t at = find(batch); at < open_.size()) return open_[at].offset;
  require_few_samples(size_, schema.rows);
  return size_ == 0 ? 0 : first_id_ + size_ - schema.first_id;
}

bool SampleNumbers::may_split(const Batch& batch) const {
  const std::size_t at = find(batch);
  return at < open_.size() ? open_[at].joined_late == 0 : batch.first_record == 0;
}

bool SampleNumbers::add(const Batch& batch) {
  const Schema& schema = *batch.schema;
  if (!has_row_ids(schema)) {
    size_ += batch.records() + batch.empty_rows;
    return batch.first_record == 0 && batch.records() > 0;
  }
  std::size_t at = find(batch);
  const bool begins = at == open_.size();
  if (begins && batch.records() + batch.empty_rows == 0 && (!batch.last || batch.first_record > 0))
    return false;
  if (begins) {
    // A host need not say where its rows end.
    const auto is_over = [&](const OpenInput& input) {
      return input.place == batch.input && input.split == 0;
    };
    for (const OpenInput& input : open_) unlisted_ += is_over(input) ? input.unlisted_rows() : 0;
    std::erase_if(open_, is_over);
    open_.push_back({schema.identity, offset_of(batch), schema.rows, 0, 0, batch.first_record > 0,
                     batch.input});
    if (size_ == 0) first_id_ = schema.first_id;
    size_ += schema.rows;
    at = open_.size() - 1;
  }
  OpenInput& input = open_[at];
  input.place = batch.input;
  input.listed_rows += batch.records() + batch.empty_rows;
  if (schema.layout == Layout::entries || batch.first_split_row) input.split = 1;
  if (batch.last) {
    unlisted_ += input.unlisted_rows();
    open_.erase(open_.begin() + static_cast<std::ptrdiff_t>(at));
  }
  return begins;
}

std::uint64_t SampleNumbers::append(const SampleNumbers& other) {
  require_few_samples(size_, other.size_);
  if (size_ == 0) first_id_ = other.first_id_;
  const std::uint64_t offset = first_id_ + size_ - other.first_id_;
  size_ += other.size_;
  unlisted_ += other.unlisted_;
  for (OpenInput input : other.open_) {
    input.offset += offset;
    open_.push_back(input);
  }
  return offset;
}

std::uint64_t SampleNumbers::rows() const {
  std::uint64_t rows = size_ - unlisted_;
  for (const OpenInput& input : open_) rows -= input.unlisted_rows();
  return rows;
}

bool SampleNumbers::has_open_split_input() const {
  return std::ranges::count(open_, 1, &OpenInput::split) > 0;
}

void SampleNumbers::save(Snapshot& snapshot) const {
  snapshot.facts["first sample"] = first_id_;
  snapshot.facts["samples"] = size_;
  snapshot.facts["unlisted samples"] = unlisted_;
  std::vector<OpenInput> open = open_;
  for (OpenInput& input : open) input.place = earlier_pass;
  snapshot.own("open inputs", std::move(open));
}

SampleNumbers SampleNumbers::load(const Snapshot& snapshot) {
  SampleNumbers numbers{snapshot.fact("first sample"), snapshot.fact("samples")};
  Snapshot::expect(numbers.first_id_ <= most_samples && numbers.size_ <= most_samples, "samples");
  numbers.unlisted_ = snapshot.fact("unlisted samples");
  Snapshot::expect(numbers.unlisted_ <= numbers.size_, "unlisted samples");
  std::uint64_t left = numbers.size_ - numbers.unlisted_;
  for (const OpenInput& input : snapshot.array<OpenInput>("open inputs")) {
    Snapshot::expect(input.declared_rows <= left, "open inputs");
    left -= input.declared_rows;
    numbers.open_.push_back(input);
  }
  return numbers;
}

void each_name_block(const Schema& schema, std::uint64_t offset,
                     const std::function<void(const Block&)>& take) {
  if (!schema.labels || !schema.labels->each_row) return;
  std::deque<std::string> texts;
  std::vector<NamedId> names;
  const auto flush = [&] {
    Buffer<std::byte> blocks;
    encode_names(names, blocks);
    each_block(blocks, take);
    names.clear();
    texts.clear();
  };
  schema.labels->each_row([&](std::uint64_t id, std::string_view name) {
    names.push_back({id + offset, texts.emplace_back(name)});
    if (names.size() == names_at_once) flush();
  });
  flush();
}

}  // namespace weir
