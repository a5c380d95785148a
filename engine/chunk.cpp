#include <algorithm>

#include <weir/engine/chunk.hpp>
#include <weir/engine/memory.hpp>

namespace weir {

Chunk Chunk::allocate(std::size_t size) {
  // Large ones come straight from the kernel, so that they go straight back to it.
  constexpr std::size_t least_mapped = 128_KiB;
  if (size >= least_mapped) {
    const auto pages = std::make_shared<PageArray<std::byte>>(size);
    return Chunk{pages->span(), pages};
  }
  const auto bytes = std::make_shared<Buffer<std::byte>>(size);
  return Chunk{*bytes, bytes};
}

Chunk Chunk::slice(std::size_t first_byte, std::size_t bytes) const {
  Chunk part = *this;
  part.size_ = bytes;
  if (in_memory()) {
    part.memory_ += first_byte;
  } else {
    part.offset_ += first_byte;
  }
  return part;
}

void Chunk::copy_to(const Chunk& target) const {
  if (target.in_memory()) {
    read(0, target.as<std::byte>());
    return;
  }
  constexpr std::size_t piece = 256_KiB;
  Buffer<std::byte> buffer;
  for (std::size_t first = 0; first < size_; first += piece)
    target.write(first, view(first, std::min(piece, size_ - first), buffer));
}

void Chunk::expect_read() const {
  if (!in_memory() && size_ > 0) file_->expect_read(offset_, size_);
}

void Chunk::read_bytes(std::size_t first, std::span<std::byte> into) const {
  if (!in_memory()) {
    file_->read(offset_ + first, into);
  } else if (into.data() != memory_ + first) {
    std::copy_n(memory_ + first, into.size(), into.data());
  }
}

void Chunk::write_bytes(std::size_t first, std::span<const std::byte> bytes) const {
  if (!in_memory()) {
    file_->write(offset_ + first, bytes);
  } else if (bytes.data() != memory_ + first) {
    std::ranges::copy(bytes, memory_ + first);
  }
}

}  // namespace weir
