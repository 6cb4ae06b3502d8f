#include "bench/call_cost.h"

#include <algorithm>

#include "bench/sampler.h"
#include "kernelgate/ops/scale.h"
#include "reports/compare/statistics.h"

namespace kernelgate::bench {
namespace {

/// What a library without a registry does: its backends and types are fixed when it is compiled.
class Switch {
 public:
  explicit Switch(const Backend& cpu) {
    for (std::size_t index = 0; index < kFloatTypes.size(); ++index) {
      kernels_[index] = &cpu.kernel(scale_schema(), kFloatTypes[index]);
    }
  }

  void run(Context& context, const Call& call, const Tensor& x) const {
    if (x.device() != Device::host) return;
    switch (x.dtype()) {
      case DType::f32:
        return (*kernels_[0])(context, call);
      case DType::f64:
        return (*kernels_[1])(context, call);
      case DType::f16:
        return (*kernels_[2])(context, call);
      default:
        return (*kernels_[3])(context, call);
    }
  }

 private:
  std::array<const Kernel*, kFloatTypes.size()> kernels_{};
};

/// One call is too short for the clock, so a sample is the mean of a batch.
template <class Work>
Timer per_call(Context& context, Work work) {
  constexpr int kBatch = 1000;
  return [&context, work] {
    const auto batch = [&work] {
      for (int call = 0; call < kBatch; ++call) {
        work();
      }
    };
    return context.backend().time(context, batch) / kBatch;
  };
}

}  // namespace

std::vector<reports::CallCost> measure_call_costs(const Registry& registry,
                                                  std::span<const reports::TimingResult> timings) {
  const auto is_cpu_scale = [](const reports::TimingResult& result) {
    return result.subject.op == "scale" && result.subject.backend == "cpu";
  };
  if (std::ranges::none_of(timings, is_cpu_scale)) return {};

  Context context(registry.backend("cpu"));
  const float input = 1.5F;
  float output = 0;
  const Tensor x = Tensor::view(&input, {1});
  Tensor y = Tensor::view(&output, {1});
  const auto make_call = [&] {
    return Call(registry.schema("scale"))
        .set_input("x", x)
        .set_attribute("scale", 2.0)
        .set_output("y", y);
  };
  const Call prepared = make_call();
  const Kernel& kernel = registry.kernel("scale", "cpu", DType::f32);
  const Switch fixed(context.backend());

  std::vector<reports::CallCost> costs{{"registry"}, {"typed"}, {"switch"}, {"kernel"}};
  const std::vector<Timer> timers{
      per_call(context, [&] { context.run(make_call()); }),
      per_call(context, [&] { scale(x, y, {.scale = 2.0}, &context); }),
      per_call(context, [&] { fixed.run(context, prepared, x); }),
      per_call(context, [&] { kernel(context, prepared); }),
  };
  const std::vector<Samples> samples = sample_interleaved("call_cost", timers, 0.2);
  for (std::size_t path = 0; path < costs.size(); ++path) {
    costs[path].seconds = reports::median(samples[path]);
  }
  return costs;
}

}  // namespace kernelgate::bench
