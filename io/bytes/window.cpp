#include <algorithm>
#include <chrono>
#include <cstring>

#include <fmt/format.h>

#include <weir/engine/error.hpp>
#include <weir/io/bytes/window.hpp>

namespace weir {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto longest_live_delay = std::chrono::milliseconds{50};
constexpr std::size_t sample_bytes = 64_KiB;
constexpr std::size_t sample_lines = 32;

}  // namespace

Window::Window(std::shared_ptr<ByteStream> stream, std::shared_ptr<Allowance> allowance, bool live)
    : stream_{std::move(stream)},
      allowance_{std::move(allowance)},
      lease_{allowance_},
      live_{live} {}

void Window::fill(std::size_t size) {
  if (end_ - begin_ >= size || over()) return;
  if (begin_ > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  const std::size_t before = end_;
  try {
    lease_.resize(size, "its read buffer");
    if (buffer_.capacity() < size || buffer_.capacity() > 4 * size) {
      Buffer<char> fitted(size);
      std::copy_n(buffer_.begin(), end_, fitted.begin());
      buffer_.swap(fitted);
    }
    buffer_.resize(size);
    Clock::time_point deadline = Clock::time_point::max();
    while (end_ < size && !ended_) {
      const auto got = stream_->read({buffer_.data() + end_, size - end_});
      end_ += got.bytes;
      ended_ = got.ended;
      if (!live_ || end_ == before) continue;
      deadline = std::min(deadline, Clock::now() + longest_live_delay);
      if (got.bytes == 0 || Clock::now() > deadline) break;
    }
  } catch (...) {
    failure_ = std::current_exception();
  }
  if (carriage_returns_) std::replace(buffer_.data() + before, buffer_.data() + end_, '\r', '\n');
}

bool Window::require(std::size_t size) {
  while (text().size() < size && !over()) fill(size);
  if (text().size() < size && failure_) std::rethrow_exception(failure_);
  return text().size() >= size;
}

void Window::widen(std::size_t start) {
  const MemoryPlan& plan = allowance_->plan;
  const std::size_t size = text().size();
  if (size - start >= plan.longest_record) {
    throw InputError{fmt::format(
        "a record is longer than {}, the limit at `memory={}`; is a line break or a closing "
        "quote missing?",
        format_bytes(plan.longest_record), format_bytes(plan.budget))};
  }
  fill(std::min(std::max(2 * size, 16_KiB), start + plan.longest_record));
}

std::optional<std::string_view> Window::peek_line() {
  while (text().find('\n') == std::string_view::npos && !over()) widen();
  const std::size_t end = text().find('\n');
  if (end != std::string_view::npos) return text().substr(0, end + 1);
  if (failure_) std::rethrow_exception(failure_);
  return text().empty() ? std::nullopt : std::optional{text()};
}

std::string_view Window::sample(std::size_t lines) {
  const auto in_view = [&] { return static_cast<std::size_t>(std::ranges::count(text(), '\n')); };
  if (!live_) fill(sample_bytes);
  while (in_view() < lines && !over()) widen(text().rfind('\n') + 1);
  while (!live_ && in_view() < sample_lines && !over() &&
         text().size() < allowance_->plan.longest_record) {
    widen();
  }
  if (ended_) return text();
  if (failure_ && in_view() < lines) std::rethrow_exception(failure_);
  return text().substr(0, text().rfind('\n') + 1);
}

void Window::skip(std::size_t size) {
  const std::string_view passed = text().substr(0, size);
  fingerprint.add(passed);
  skipped.bytes += passed.size();
  skipped.lines += static_cast<std::size_t>(std::ranges::count(passed, '\n'));
  begin_ += passed.size();
}

void Window::hand_over(std::size_t size, Buffer<char>& into) {
  const std::size_t rest = end_ - begin_ - size;
  if (begin_ > 0 || rest > size || size < allowance_->plan.chunk / 2) {
    into.resize(size);
    std::copy_n(text().data(), size, into.data());
    begin_ += size;
    return;
  }
  into.resize(buffer_.size());
  std::copy_n(buffer_.data() + size, rest, into.data());
  buffer_.swap(into);
  into.resize(size);
  end_ = rest;
}

void Window::replace(std::shared_ptr<ByteStream> stream) {
  stream_ = std::move(stream);
  begin_ = end_ = 0;
  ended_ = false;
}

void Window::convert_carriage_returns() {
  carriage_returns_ = true;
  std::replace(buffer_.data() + begin_, buffer_.data() + end_, '\r', '\n');
}

}  // namespace weir
