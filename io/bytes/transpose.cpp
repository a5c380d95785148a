#include <algorithm>
#include <cstring>

#include <weir/engine/error.hpp>
#include <weir/io/bytes/transpose.hpp>

namespace weir {
namespace {

class Transposer final : public ByteStream {
 public:
  Transposer(ColumnMajor matrix, const std::shared_ptr<Allowance>& allowance)
      : matrix_{std::move(matrix)}, lease_{allowance} {
    const std::size_t row_bytes = matrix_.columns * matrix_.item_bytes;
    const std::size_t band_bytes = std::clamp(row_bytes * 512, 512_KiB, allowance->plan.window / 8);
    band_rows_ = std::max<std::size_t>(band_bytes / row_bytes, 1);
    lease_.resize(2 * band_rows_ * row_bytes, "turning its columns into rows");
  }

  Read read(std::span<char> into) override {
    if (unread_.empty()) load_band();
    const std::size_t count = std::min(into.size(), unread_.size());
    std::copy_n(unread_.begin(), count, into.begin());
    unread_ = unread_.subspan(count);
    return {.bytes = count, .ended = count == 0};
  }

 private:
  void load_band() {
    const std::size_t rows = std::min<std::uint64_t>(band_rows_, matrix_.rows - next_row_);
    const std::size_t item = matrix_.item_bytes;
    by_column_.resize(rows * matrix_.columns * item);
    by_row_.resize(by_column_.size());
    for (std::size_t column = 0; column < matrix_.columns && rows > 0; ++column) {
      matrix_.read_at((column * matrix_.rows + next_row_) * item,
                      {by_column_.data() + column * rows * item, rows * item});
    }
    // A constant size turns the copy of the commonest item into one instruction.
    if (item == sizeof(double)) {
      turn(rows, std::integral_constant<std::size_t, sizeof(double)>{});
    } else {
      turn(rows, item);
    }
    next_row_ += rows;
    unread_ = by_row_;
  }

  template <typename Size>
  void turn(std::size_t rows, Size item) {
    constexpr std::size_t tile = 8;
    const std::size_t columns = matrix_.columns;
    const char* const from = by_column_.data();
    char* const to = by_row_.data();
    for (std::size_t first = 0; first < rows; first += tile) {
      for (std::size_t column = 0; column < columns; ++column) {
        for (std::size_t row = first; row < std::min(first + tile, rows); ++row) {
          std::memcpy(to + (row * columns + column) * item, from + (column * rows + row) * item,
                      item);
        }
      }
    }
  }

  ColumnMajor matrix_;
  Lease lease_;
  std::size_t band_rows_;
  std::uint64_t next_row_ = 0;
  Buffer<char> by_column_;
  Buffer<char> by_row_;
  std::span<const char> unread_;
};

}  // namespace

std::shared_ptr<ByteStream> transpose(ColumnMajor matrix,
                                      const std::shared_ptr<Allowance>& allowance) {
  return std::make_shared<Transposer>(std::move(matrix), allowance);
}

HeldMatrix::HeldMatrix(const std::shared_ptr<Allowance>& allowance, std::size_t bytes)
    : lease_{allowance} {
  lease_.resize(bytes, "it is stored column by column, and holding it to make rows");
  bytes_.reserve(bytes);
}

void HeldMatrix::append(std::span<const char> bytes) {
  if (bytes.size() > bytes_.capacity() - bytes_.size()) {
    throw InputError{"there is more data than the header declares"};
  }
  bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
}

void HeldMatrix::read_at(std::uint64_t offset, std::span<char> into) const {
  if (offset + into.size() > bytes_.size()) throw InputError{"the data ends early"};
  std::copy_n(bytes_.data() + offset, into.size(), into.begin());
}

}  // namespace weir
