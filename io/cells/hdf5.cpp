#include <cstring>
#include <filesystem>

#include <weir/io/cells/cell_runs.hpp>
#include <weir/io/cells/cells.hpp>
#include <weir/io/helper/helper_stream.hpp>
#include <weir/io/input_decoder.hpp>

namespace weir {
namespace {

constexpr HelperProgram hdf5_helper{
    .name = "weir-hdf5", .format = "HDF5", .packages = "libhdf5-dev and liblzf-dev"};

/// Removes `size` bytes from the window. They last until it is read again.
std::string_view take_bytes(Window& window, std::size_t size) {
  constexpr std::size_t read_bytes = 64_KiB;
  if (window.text().size() < size) window.fill(std::max(size, read_bytes));
  if (!window.require(size)) throw InputError{"it seems to be damaged: its names end early"};
  const std::string_view bytes = window.text().substr(0, size);
  window.skip(size);
  return bytes;
}

template <typename T>
T take_value(Window& window) {
  T value{};
  std::memcpy(&value, take_bytes(window, sizeof(T)).data(), sizeof(T));
  return value;
}

std::string_view take_name(Window& window) {
  const auto size = take_value<std::uint32_t>(window);
  if (size > cell_stream::longest_name) throw InputError{"one of its names is too long"};
  return take_bytes(window, size);
}

std::vector<std::string> take_gene_names(Window& window, std::size_t count) {
  const MemoryPlan& plan = window.allowance()->plan;
  constexpr std::string_view what = "the list of its genes";
  std::size_t bytes = count * sizeof(std::string);
  plan.require(bytes, what);
  std::vector<std::string> names;
  names.reserve(count);
  while (names.size() < count) {
    bytes += names.emplace_back(take_name(window)).size();
    plan.require(bytes, what);
  }
  make_names_unique(names);
  return names;
}

/// Runs the helper again whenever the names are wanted.
struct CellNames {
  void operator()(const Labels::TakeName& take) const {
    std::optional<Window> window;
    for (std::uint64_t cell = 0; cell < cells; ++cell) {
      std::string_view name;
      try {
        if (!window) start(window);
        name = take_name(*window);
      } catch (const Error&) {
        rethrow_at(std::current_exception(), input);
      }
      take(cell, name);
    }
  }

  void start(std::optional<Window>& window) const {
    const auto file = std::make_shared<Descriptor>(Descriptor::open(path));
    if (file->size() != size || file->modified() != modified)
      throw InputError{"it has changed since it was read, so the names of its cells are lost"};
    const auto allowance = std::make_shared<Allowance>(plan);
    window.emplace(run_helper(hdf5_helper, {"cells", path, layer}, file, allowance), allowance,
                   false);
  }

  std::string input;
  std::string path;
  std::string layer;
  std::uint64_t size;
  std::uint64_t modified;
  std::uint64_t cells;
  MemoryPlan plan;
};

}  // namespace

std::unique_ptr<Format> open_hdf5(Opening& opening) {
  std::error_code no_path;
  const std::string path = std::filesystem::canonical(opening.name, no_path);
  if (!opening.file || no_path) {
    throw InputError{
        "it is an HDF5 file, which cannot be read from a stream or inside a compressed file; "
        "unpack or save it, and give its name"};
  }
  require_use_for_cells(opening.options, opening.demand);

  Window& window = opening.window;
  const MemoryPlan& plan = window.allowance()->plan;
  const std::string layer = opening.options.layer.value_or("");
  window.replace(
      run_helper(hdf5_helper, {"matrix", path, layer}, opening.file, window.allowance()));
  const auto header = take_value<cell_stream::Header>(window);
  if (header.by_gene != 0 && opening.demand.records == Records::rows &&
      !opening.demand.split_rows) {
    throw InputError{
        "its matrix is stored by gene (CSC), and this method needs whole cells; save it after "
        "adata.X = adata.X.tocsr()"};
  }
  auto format = make_cell_runs(header, plan);
  format->schema->labels =
      std::make_shared<Labels>(Labels{.columns = take_gene_names(window, header.genes),
                                      .each_row = CellNames{.input = opening.name,
                                                            .path = path,
                                                            .layer = layer,
                                                            .size = opening.file->size(),
                                                            .modified = opening.file->modified(),
                                                            .cells = header.cells,
                                                            .plan = plan}});
  return format;
}

}  // namespace weir
