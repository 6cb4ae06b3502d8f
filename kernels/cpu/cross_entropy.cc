// The logits come from memory once, in blocks that fit L1: a block's maximum, then its
// exponentials, while the next block is asked for. The gradient is one pass. Most rows need no
// maximum, and take one pass.
#include "kernelgate/ops/cross_entropy.h"

#include <hwy/contrib/math/math-inl.h>

#include "kernels/cpu/batches-inl.h"
#include "kernels/cpu/exponentials-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

template <class T, class C = Compute<T>>
HWY_NOINLINE Compensated<C> sum_distances(const T* x, std::int64_t count, C largest) {
  const Vector<C> top = splat(largest * kDistanceUnit<C>);
  return compensated<C>(total_over<C>({0, count}, [=](auto at, Vector<C>& sum) HWY_ATTR {
    sum += without_padding(fused(load(x, at), splat(-kDistanceUnit<C>), top), at);
  }));
}

/// Fills `found` for `count` rows from `logits` on. They are several only if each is one block.
template <class T, class C = Compute<T>>
void gather_rows(const T* logits, std::int64_t count, const Targets<C>& targets,
                 Exponentials<C>* found) {
  constexpr std::int64_t kBlock = 2048;
  const std::int64_t width = targets.classes;
  for (std::int64_t column = 0; column < width; column += kBlock) {
    const T* x = logits + column;
    const std::int64_t length = std::min(kBlock, width - column);
    C largest[Batches::kMostRows];
    for (std::int64_t row = 0; row < count; ++row) {
      largest[row] = largest_of(x + row * width, length,
                                column == 0 ? Exponentials<C>().largest : found[row].largest);
    }
    RowTotals<C> totals;
    for (std::int64_t row = 0; row < count; ++row) {
      const auto ask = [own = x + row * width](auto at, Vector<C> /*term*/)
                           HWY_ATTR { prefetch(at, own, at.index + kBlock); };
      totals.put(row, sum_exponentials(x + row * width, length, largest[row], ask));
    }
    const Wide<C>* sums = totals.finish(count);
    for (std::int64_t row = 0; row < count; ++row) {
      Exponentials<C> block{largest[row], compensated<C>(sums[row])};
      if (targets.smoothing != 0) {
        block.distances = sum_distances(x + row * width, length, block.largest);
        block.count = static_cast<C>(length);
      }
      found[row] = column == 0 ? block : found[row] + block;
    }
  }
}

/// A call's tensors.
template <class T, class C = Compute<T>>
struct LossForward {
  Targets<C> targets;
  const T* logits;
  const std::int64_t* labels;
  C* losses;
  C* logsumexps;

  HWY_NOINLINE void from_maxima(Interval rows) const {
    Exponentials<C> all[Batches::kMostRows];
    gather_rows(logits + rows.begin * targets.classes, rows.size(), targets, all);
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const Exponentials<C>& found = all[row - rows.begin];
      const C log_sum = found.log_sum();
      logsumexps[row] = found.largest + log_sum;
      losses[row] = targets.names_a_class(labels[row])
                        ? targets.loss(found, log_sum, static_cast<C>(labelled(row)))
                        : targets.filling(labels[row]);
    }
  }

  /// The logarithm is in double, since the loss may be far smaller than it.
  void unshifted(Interval rows) const {
    RowTotals<C> totals;
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      const T* x = logits + (rows.begin + row) * targets.classes;
      totals.put(row, sum_raised(x, targets.classes, [x](auto at, Vector<C> /*term*/) HWY_ATTR {
                   prefetch_ahead(at, x);
                 }));
    }
    const double* sums = totals.finish(rows.size());
    double logarithms[Batches::kMostRows];
    for (std::int64_t row = 0; row < rows.size(); row += kLanes<double>) {
      const Vector<double> sum = load(sums, Whole{row}) * splat(1 / RaisedExp::kScale);
      store<double>({logarithms}, Whole{row}, hn::Log(Tag<double>(), sum));
    }
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      if (!RaisedExp::serves(sums[row - rows.begin])) {
        from_maxima({row, row + 1});
        continue;
      }
      const double logsumexp = logarithms[row - rows.begin];
      logsumexps[row] = static_cast<C>(logsumexp);
      losses[row] = targets.names_a_class(labels[row])
                        ? static_cast<C>(std::max(logsumexp - labelled(row), 0.0))
                        : targets.filling(labels[row]);
    }
  }

  Wide<C> labelled(std::int64_t row) const {
    return widen(logits[row * targets.classes + labels[row]]);
  }
};

template <class T, class C = Compute<T>>
void loss_forward(Context& context, const Call& call) {
  const LossForward<T> forward{Targets<C>::of(call), call.input("logits").data<T>(),
                               call.input("labels").data<std::int64_t>(),
                               call.output("loss").data<C>(), call.output("logsumexp").data<C>()};
  Batches(last_axis_rows(call)).for_each(context, [&](Interval rows, int /*thread*/) HWY_ATTR {
    if constexpr (std::is_same_v<C, float>) {
      if (forward.targets.smoothing == 0) return forward.unshifted(rows);
    }
    forward.from_maxima(rows);
  });
}

/// Few vectors need it, so it is a call.
template <class V>
HWY_NOINLINE V exp_of_difference(V x, V shift) {
  return exp_of_minus_any(shift - x);
}

/// `inverse` is 1 over the RaisedExp of logsumexp, or 0 if that does not serve.
template <class T, class C = Compute<T>>
HWY_INLINE void write_logit_gradients(const Targets<C>& targets, const T* x, std::int64_t label,
                                      C logsumexp, C inverse, C dloss, Output<T> dx) {
  const Interval columns{0, targets.classes};
  if (!targets.names_a_class(label)) {
    generate(dx, columns, [value = splat(targets.filling(label))](auto) HWY_ATTR { return value; });
    return;
  }
  const auto write = [&](auto probability) HWY_ATTR {
    // The label's element is made in the loop. A later store to its streamed line would stall.
    generate(dx, columns,
             [x, label, probability, share = splat(targets.share()), bonus = splat(targets.bonus()),
              factor = splat(dloss)](auto at) HWY_ATTR {
               prefetch_ahead(at, x);
               Vector<C> excess = probability(at) - share;
               const auto lane = static_cast<std::uint64_t>(label - at.index);
               if (HWY_UNLIKELY(lane < kLanes<C>)) {
                 const auto is_label = hn::Iota(Tag<C>(), 0) == splat(static_cast<C>(lane));
                 excess = hn::IfThenElse(is_label, excess - bonus, excess);
               }
               return excess * factor;
             });
  };
  const Vector<C> shift = splat(logsumexp);
  if constexpr (std::is_same_v<C, float>) {
    if (inverse != 0) {
      return write([x, shift, raised_exp = tabulated<T, RaisedExp>(),
                    inverse = splat(inverse)](auto at) HWY_ATTR {
        const Vector<C> raised = raised_exp(x, at);
        // Few logits are so large.
        const auto overflows = raised == splat(std::numeric_limits<C>::infinity());
        if (HWY_LIKELY(hn::AllFalse(Tag<C>(), overflows))) return raised * inverse;
        return hn::IfThenElse(overflows, exp_of_difference(load(x, at), shift), raised * inverse);
      });
    }
  }
  write([x, shift](auto at) HWY_ATTR { return exp_of_minus_any(shift - load(x, at)); });
}

template <class T, class C = Compute<T>>
void loss_backward(Context& context, const Call& call) {
  const Rows rows = last_axis_rows(call);
  const auto targets = Targets<C>::of(call);
  const T* logits = call.input("logits").data<T>();
  const auto* labels = call.input("labels").data<std::int64_t>();
  const C* logsumexps = call.input("logsumexp").data<C>();
  const C* dloss = call.input("dloss").data<C>();
  const Output<T> dlogits = output_to<T>(context, call.output("dlogits"), logits);
  Batches(rows).for_each(context, [&](Interval own, int /*thread*/) HWY_ATTR {
    C inverses[Batches::kMostRows]{};
    if constexpr (std::is_same_v<C, float>) {
      generate(Output<C>{inverses}, {0, own.size()}, [&](auto at) HWY_ATTR {
        return RaisedExp::inverse_if_serves(RaisedExp()(load(logsumexps + own.begin, at)));
      });
    }
    for (std::int64_t row = own.begin; row < own.end; ++row) {
      write_logit_gradients(targets, logits + row * rows.width, labels[row], logsumexps[row],
                            inverses[row - own.begin], dloss[row], dlogits + row * rows.width);
    }
  });
}

}  // namespace

void add_cross_entropy(Backend& backend) {
  add_float_kernels(
      backend, cross_entropy_schema(),
      {loss_forward<float>, loss_forward<double>, loss_forward<Float16>, loss_forward<BFloat16>});
  add_float_kernels(backend, cross_entropy_grad_schema(),
                    {loss_backward<float>, loss_backward<double>, loss_backward<Float16>,
                     loss_backward<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
