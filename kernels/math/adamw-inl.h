// One step of AdamW. The decay joins the direction, so the weight is rounded once, and a small
// decay is not lost in 1 − rate·decay.

template <class V>
struct AdamwState {
  V moment1;
  V moment2;
  /// If the new one is not finite, only wide_weight can tell what it is.
  V weight;
};

/// `step` is an AdamwStep.
template <class V, class Step>
KERNELGATE_LANEWISE AdamwState<V> after_step(const Step& step, const V& grad,
                                             const AdamwState<V>& old) {
  const V m = fused(grad, filled<V>(step.gain1), old.moment1 * filled<V>(step.beta1));
  const V v = fused(grad * filled<V>(step.gain2), grad * filled<V>(step.grad_scale),
                    old.moment2 * filled<V>(step.beta2));
  const V divisor = fused(root(v), filled<V>(step.root_factor), filled<V>(step.floor));
  const V direction = fused(old.weight, filled<V>(step.weight_decay), m / divisor);
  return {m, v, fused(direction, filled<V>(-step.rate), old.weight)};
}
