#include "kernels/xpu/columns.h"

namespace kernelgate::xpu {
namespace {

using Partials = StoredSums<Space::global>;

template <class T>
struct AddBands {
  static constexpr int kBytesPerColumn = 3 * ColumnSums::kBytesPerColumn + sizeof(T);

  Tiles tiles;
  std::int64_t bands;
  Partials partials;
  Partials huge_partials;
  Global<T> result;

  void operator()(Core& core) const {
    tiles.for_each(core, [&](std::int64_t first, int count) {
      ColumnSums sums(core, count);
      ColumnSums huge(core, count);
      for (std::int64_t band = 0; band < bands; ++band) {
        sums.add(partials + (band * tiles.elements + first));
        if (huge_partials.high) huge.add(huge_partials + (band * tiles.elements + first));
      }
      Local<T> rounded(core, count);
      for_each_vector(count,
                      [&](At at) { rounded.store(at, fma(huge.load(at), kHuge, sums.load(at))); });
      rounded.drain(result + first, count);
    });
  }
};

template <class T>
void add_bands(Driver& driver, const Bands& bands, const Tensor& result, Partials partials,
               Partials huge) {
  const Tiles tiles = Tiles::over(driver, result.elements(), AddBands<T>::kBytesPerColumn);
  driver.launch(tiles.grid(driver),
                AddBands<T>{tiles, bands.count, partials, huge, global<T>(result)});
}

}  // namespace

ColumnSums::ColumnSums(Core& core, int columns)
    : core_(core), columns_(columns), high_(core, columns), low_(core, columns) {
  for_each_vector(columns, [&](At at) {
    high_.store(at, 0.0F);
    low_.store(at, 0.0F);
  });
}

void ColumnSums::add(At at, const Vector& terms) {
  LaneSums sums{high_.load(at), low_.load(at)};
  sums.add(terms);
  high_.store(at, sums.high);
  low_.store(at, sums.low);
}

void ColumnSums::publish(const Teams& teams, Partials to) {
  const auto slot_of = [&teams](int core) {
    const Shared<float> after_team_sums{Address{kTeamSumBytes} * teams.cores()};
    const Shared<float> high = after_team_sums + 2 * core * teams.segment_size;
    return StoredSums<Space::shared>{high, high + teams.segment_size};
  };
  const bool in_first_team = core_.index() < teams.size;
  if (!in_first_team) drain(slot_of(core_.index()));
  core_.barrier();
  if (in_first_team) {
    for (int other = core_.index() + teams.size; other < teams.cores(); other += teams.size) {
      add(slot_of(other));
    }
    drain(to);
  }
  core_.barrier();
}

Bands Bands::over(const Driver& driver, Rows rows, int local_bytes, int sums) {
  constexpr int kBytes = ColumnSums::kBytesPerColumn;
  const Teams teams = Teams::over(driver, rows, local_bytes + (sums + 1) * kBytes, kBytes);
  return {teams, std::min(teams.steps(), divide_up(driver.options().clusters, teams.panels))};
}

Partials Bands::make_partials(Driver& driver) const {
  const std::int64_t size = count * teams.rows.width;
  const Global<float> memory = driver.scratch<float>(2 * size);
  return {memory, memory + size};
}

void write_columns(Driver& driver, const Bands& bands, const Tensor& result, Partials partials,
                   Partials huge) {
  switch (result.dtype()) {
    case DType::f16:
      return add_bands<Float16>(driver, bands, result, partials, huge);
    case DType::bf16:
      return add_bands<BFloat16>(driver, bands, result, partials, huge);
    default:
      return add_bands<float>(driver, bands, result, partials, huge);
  }
}

}  // namespace kernelgate::xpu
