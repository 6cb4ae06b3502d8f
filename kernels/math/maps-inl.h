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
    return {gate * sigmoid(gate) * up};
  }
};

struct SwigluGrad {
  template <class V>
  static KERNELGATE_LANEWISE std::array<V, 2> of(const std::array<V, 3>& in) {
    const auto& [gate, up, dy] = in;
    const Pair<V> open = sigmoid_with_slope(gate);
    return {dy * up * fused(gate, open.second, open.first), dy * (gate * open.first)};
  }
};
