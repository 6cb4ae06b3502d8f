// The element-wise operators, as functions from an array of the inputs to one of the outputs, each
// in the order of the operator's schema.

template <bool kApproximate>
struct Gelu {
  template <class V>
  static KERNELGATE_LANEWISE std::array<V, 1> of(const std::array<V, 1>& in) {
    return {gelu_of<kApproximate>(in[0])};
  }
};

template <bool kApproximate>
struct GeluGrad {
  template <class V>
  static KERNELGATE_LANEWISE std::array<V, 1> of(const std::array<V, 2>& in) {
    const auto& [x, dy] = in;
    return {gelu_slope<kApproximate>(x) * dy};
  }
};

struct Swiglu {
  template <class V>
  static KERNELGATE_LANEWISE std::array<V, 1> of(const std::array<V, 2>& in) {
    const auto& [gate, up] = in;
    return {silu_of(gate) * up};
  }
};

struct SwigluGrad {
  template <class V>
  static KERNELGATE_LANEWISE std::array<V, 2> of(const std::array<V, 3>& in) {
    const auto& [gate, up, dy] = in;
    return from(silu_with_slope(gate), up, dy);
  }

  /// `silu` has its value at the gate, and its slope.
  template <class V>
  static KERNELGATE_LANEWISE std::array<V, 2> from(const Pair<V>& silu, const V& up, const V& dy) {
    return {dy * up * silu.second, dy * silu.first};
  }
};
