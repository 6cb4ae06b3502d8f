// What a row of the table of primitives holds. The table is in primitives.cc.
#pragma once

#include <string_view>
#include <tuple>

#include "reference/graph/index_rules.h"
#include "reference/numbers/precise.h"

namespace kernelgate::reference {

template <class Value>
struct View;
template <class Real>
class Bounded;
template <class Real>
using Array = View<Bounded<Real>>;
template <class Real>
class NodeRules;
struct Deviations;
struct SampledNode;

/// A generic lambda, compiled for each type that a reference computes in.
template <template <class> class Signature>
class InEachType {
 public:
  constexpr InEachType() = default;
  template <class Lambda>
  constexpr InEachType(Lambda lambda) : instances_(lambda, lambda, lambda) {}

  template <class Real>
  Signature<Real>* in() const {
    return std::get<Signature<Real>*>(instances_);
  }

 private:
  std::tuple<Signature<Precise>*, Signature<Extended>*, Signature<double>*> instances_;
};

template <class Real>
using ErrorRule = Array<Real>(NodeRules<Real>&);
using SampleRule = View<Deviations>(SampledNode&);
template <class Real>
using RealFunction = Real(const Real&);

/// What Plan::operations counts for a node.
enum class Work : std::uint8_t { none, view, each_element, each_term, multiply_adds };

struct Traits {
  Work work = Work::none;
  /// Whether its elements are its operands', or nearly.
  bool copies = false;
  /// Whether it converts to the node's type. For an integer or an fp8 type, that is discontinuous.
  bool converts = false;
  /// Whether its value jumps, so that a tie in an operand matters.
  bool is_discontinuous = false;
  /// Whether no operands make it exact in every sound kernel.
  bool is_inexact = false;
};

/// How an elementary function carries its argument's error.
enum class Curve : std::uint8_t {
  monotonic,
  exponential,   ///< It may overflow, and takes an argument far below zero for a mask.
  sigmoid,       ///< It takes such a mask too, and damps the error of its exponential.
  root,          ///< Its argument's interval is cut off at zero.
  inverse_root,  ///< Like `root`, it is at an edge where a kernel may rescale its argument.
  wave,          ///< Its slope is at most 1.
  poles,         ///< Monotonic between its poles.
};

/// The further error of a function under allow="fast_math".
struct FastMath {
  double relative = 0;
  /// A relative error too, in roundings.
  double roundings = 0;
  double absolute = 0;
  /// Whether `absolute` replaces the function's usual absolute error.
  bool is_absolute_alone = false;
};

struct Function {
  InEachType<RealFunction> value = {};
  Curve curve = Curve::monotonic;
  /// The largest distance from the correctly rounded result in the CUDA Programming Guide's tables,
  /// over f32 and f64. None is below 2, which the fast division and roots need.
  double ulps = 2;
  /// For a function whose usual method finds a result near 0 from terms near 1.
  double absolute_roundings = 0;
  /// Whether it is made with __expf, whose error grows with its argument.
  bool uses_exp = false;
  FastMath fast_math = {};
};

struct Primitive {
  static constexpr int kOneOrMore = -1;

  /// As a definition file spells it.
  std::string_view name;
  int operands;
  const IndexRule* index_rule;
  InEachType<ErrorRule> rule;
  SampleRule* sample_rule;
  Traits traits = {};
  Function function = {};
};

std::span<const Primitive> primitives();
/// Throws Error, listing the names, if there is none.
const Primitive* primitive_named(std::string_view name);

}  // namespace kernelgate::reference
