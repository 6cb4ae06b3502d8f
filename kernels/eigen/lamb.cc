#include "kernelgate/ops/lamb.h"
#include "kernels/eigen/arrays.h"
#include "kernels/eigen/backend.h"

namespace kernelgate::eigen {
namespace {

template <class T>
void step(Context& context, const Call& call) {
  using C = Compute<T>;
  const bool has_master = call.flag("multi_precision");
  if (flag_input(call, "skip_update")) {
    for (const OutputSpec& output : call.schema().outputs) {
      if (output.replaces == "master_param" && !has_master) continue;
      (output.replaces == "param" ? copy<T> : copy<C>)(context, call.input(output.replaces),
                                                       call.output(output.name));
    }
    return;
  }
  const auto beta1 = static_cast<C>(call.real("beta1"));
  const auto beta2 = static_cast<C>(call.real("beta2"));
  const auto epsilon = static_cast<C>(call.real("epsilon"));
  const auto decay = static_cast<C>(call.real("weight_decay"));
  const C power1 = scalar_input<C>(call, "beta1_pow");
  const C power2 = scalar_input<C>(call, "beta2_pow");
  const Tensor& w = call.input(has_master ? "master_param" : "param");
  const Tensor& w_out = call.output(has_master ? "master_param_out" : "param_out");
  const std::int64_t count = w.elements();

  Eigen::Map<Array<C>> u(static_cast<C*>(context.workspace(w.bytes())), count);
  const C u_squares = sum_blocks<C>(context, count, [&](Interval range) {
    const auto g = load<T>(call.input("grad"), range);
    auto m1 = mapped<C>(call.output("moment1_out"), range);
    auto m2 = mapped<C>(call.output("moment2_out"), range);
    auto own = u.segment(range.begin, range.size());
    m1 = beta1 * load<C>(call.input("moment1"), range) + (1 - beta1) * g;
    m2 = beta2 * load<C>(call.input("moment2"), range) + (1 - beta2) * g.square();
    own = m1 / (1 - power1) / ((m2 / (1 - power2)).sqrt() + epsilon) + decay * load<C>(w, range);
    return own.square().sum();
  });
  const C w_squares = sum_blocks<C>(
      context, count, [&](Interval range) { return load<C>(w, range).square().sum(); });

  C rate = scalar_input<C>(call, "learning_rate");
  if ((decay > 0 || call.flag("always_adapt")) && w_squares > 0 && u_squares > 0) {
    rate *= std::sqrt(w_squares) / std::sqrt(u_squares);
  }
  for_each_block(context, count, [&](Interval range) {
    store<C>(w_out, range, load<C>(w, range) - rate * u.segment(range.begin, range.size()));
    if (has_master) store<T>(call.output("param_out"), range, load<C>(w_out, range));
  });
  *call.output("beta1_pow_out").data<C>() = power1 * beta1;
  *call.output("beta2_pow_out").data<C>() = power2 * beta2;
}

}  // namespace

void add_lamb(Backend& backend) {
  add_float_kernels(backend, lamb_schema(),
                    {step<float>, step<double>, step<Float16>, step<BFloat16>});
}

}  // namespace kernelgate::eigen
