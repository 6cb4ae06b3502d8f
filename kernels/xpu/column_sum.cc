// A column has two sums: of its terms below 2^64, and of the rest in units of 2^64. No count of
// rows can make either overflow, so huge terms may cancel.
#include "kernelgate/ops/column_sum.h"
#include "kernels/xpu/columns.h"
#include "kernels/xpu/operators.h"

namespace kernelgate::xpu {
namespace {

template <class T>
struct SumBands {
  Bands bands;
  Global<T> x;
  StoredSums<Space::global> partials;
  StoredSums<Space::global> huge_partials;

  void operator()(Core& core) const {
    const Teams& teams = bands.teams;
    bands.for_each_job(core, [&](std::int64_t band, std::int64_t panel) {
      const Segment segment = teams.segment(core, panel);
      Local<T> buffer(core, segment.count);
      ColumnSums sums(core, segment.count);
      ColumnSums huge(core, segment.count);
      teams.for_each_row(core, band, bands.count, [&](std::int64_t row) {
        if (row >= teams.rows.count) return;
        buffer.fill(x + (row * teams.rows.width + segment.column), segment.count);
        for_each_vector(segment.count, [&](At at) {
          const Vector terms = buffer.load(at);
          const Mask is_ordinary = abs(terms) < kHuge;
          sums.add(at, select(is_ordinary, terms, 0.0F));
          if (!all(is_ordinary)) huge.add(at, select(is_ordinary, 0.0F, terms * (1 / kHuge)));
        });
      });
      sums.publish(teams, partials + bands.place(band, segment));
      huge.publish(teams, huge_partials + bands.place(band, segment));
    });
  }
};

template <class T>
void sum(Driver& driver, const Call& call) {
  const Tensor& x = call.input("x");
  const Bands bands = Bands::over(driver, {x.shape()[0], x.shape()[1]}, sizeof(T), 2);
  const auto partials = bands.make_partials(driver);
  const auto huge_partials = bands.make_partials(driver);
  driver.launch(bands.grid(driver), SumBands<T>{bands, global<T>(x), partials, huge_partials});
  write_columns(driver, bands, call.output("y"), partials, huge_partials);
}

}  // namespace

void add_column_sum(Operators& operators) {
  operators.add_floats(column_sum_schema(), {sum<float>, sum<Float16>, sum<BFloat16>});
}

}  // namespace kernelgate::xpu
