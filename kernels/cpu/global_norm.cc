// One pass. Each tensor is cut into chunks, whose sums of squares are added in their order in the
// wide type, where they can neither overflow nor underflow.
#include "kernelgate/ops/global_norm.h"

#include "kernels/cpu/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

template <class T, class C = Compute<T>>
void norm_of_list(Context& context, const Call& call) {
  const std::span<const Tensor> xs = call.inputs("xs");
  std::int64_t elements = 0;
  std::int64_t chunks = 0;
  for (const Tensor& x : xs) {
    elements += x.elements();
    chunks += pieces_of(x.elements(), kNormChunk);
  }
  std::int64_t* starts = nullptr;
  Pair<Wide<C>>* partial = nullptr;
  std::tie(starts, partial) =
      scratch<std::int64_t, Pair<Wide<C>>>(context, std::ssize(xs) + 1, chunks);
  starts[0] = 0;
  for (std::size_t member = 0; member < xs.size(); ++member) {
    starts[member + 1] = starts[member] + pieces_of(xs[member].elements(), kNormChunk);
  }

  parallel_tasks(context, chunks, elements, [&](Interval own) {
    const std::int64_t* start = std::upper_bound(starts, starts + xs.size(), own.begin) - 1;
    for (std::int64_t chunk = own.begin; chunk < own.end; ++chunk) {
      while (chunk >= start[1]) {
        ++start;
      }
      const Tensor& x = xs[start - starts];
      partial[chunk] = sum_squares(x.data<T>(), piece(chunk - start[0], kNormChunk, x.elements()));
    }
  });
  const auto norm = static_cast<C>(std::sqrt(add_up<C>(partial, chunks, 1).first));
  *call.output("norm").data<C>() = norm;
  *call.output("found_infinite").data<bool>() = !std::isfinite(norm);
}

}  // namespace

void add_global_norm(Backend& backend) {
  add_float_kernels(
      backend, global_norm_schema(),
      {norm_of_list<float>, norm_of_list<double>, norm_of_list<Float16>, norm_of_list<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
