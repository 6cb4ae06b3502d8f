#include "reference/graph/graph_reference.h"

namespace kernelgate::reference {
namespace {

template <class Real>
using Errors = std::vector<std::vector<Size<Real>>>;

/// Half the memory of the evaluation itself.
template <class Real>
Errors<Real> errors_of(const Evaluation<Real>& evaluation) {
  Errors<Real> errors;
  for (const Array<Real>& output : evaluation.outputs) {
    const std::span values(&output[output.layout.offset], output.length());
    std::ranges::transform(values, errors.emplace_back(values.size()).begin(),
                           &Bounded<Real>::signed_error);
  }
  return errors;
}

/// Whether some values hold a NaN, or an infinity.
struct NotFinite {
  void add(double value) {
    has_nan = has_nan || std::isnan(value);
    has_infinity = has_infinity || std::isinf(value);
  }
  bool has_any() const { return has_nan || has_infinity; }

  bool has_nan = false;
  bool has_infinity = false;
};

NotFinite not_finite_inputs(const BoundGraph& graph) {
  NotFinite found;
  for (const Node& node : graph.plan->graph->nodes) {
    if (node.primitive != Primitive::input) continue;
    const ElementReader reader(graph.leaves(node));
    for (std::int64_t index = 0; index < reader.size(); ++index) {
      found.add(reader.at<double>(index));
    }
  }
  return found;
}

/// For each output, whether a kernel may spread what is not finite in the inputs further than the
/// reference does. It may only where the reference shows the divergence too.
template <class Real>
std::vector<bool> outputs_open_to_spreading(const NotFinite& inputs,
                                            const Evaluation<Real>& evaluation) {
  std::vector<bool> is_open(evaluation.outputs.size());
  for (std::size_t output = 0; output < is_open.size() && inputs.has_any(); ++output) {
    const Array<Real>& values = evaluation.outputs[output];
    NotFinite own;
    for (const Bounded<Real>& x : std::span(&values[values.layout.offset], values.length())) {
      if (!x.is_finite()) own.add(static_cast<double>(x.near()));
    }
    if (inputs.has_nan && own.has_nan) return std::vector(is_open.size(), true);
    // An infinity may be a mask, as in log_softmax, and is then no divergence.
    is_open[output] = own.has_nan || (own.has_infinity && !evaluation.has_masked);
  }
  return is_open;
}

template <class Number>
Rule rule_for(Number error) {
  if (std::isinf(error)) return Rule::unknown;
  return error == 0 ? Rule::exact : Rule::within_limit;
}

template <class Real>
Rule standard_rule(const Bounded<Real>& x, bool are_inputs_finite) {
  if (x.is_kept_nan()) return Rule::not_finite;
  const Rule usual = rule_for(x.error());
  if (usual == Rule::unknown || !x.is_at_edge()) return usual;
  if (x.is_finite()) return Rule::advisory;
  return are_inputs_finite && std::isinf(x.near()) ? Rule::not_finite : Rule::advisory_not_finite;
}

/// Takes the error as errors_of gives it.
template <class Number>
Rule strict_rule(Number value, Number signed_error, Edges edges) {
  const Rule usual = rule_for(std::abs(signed_error));
  const bool is_excused =
      edges == Edges::advisory && std::signbit(signed_error) && std::isfinite(value);
  return is_excused && usual != Rule::unknown ? Rule::advisory : usual;
}

template <class Real>
Formula graph_formula(const std::function<BoundGraph(const Call&)>& bind) {
  return [bind](const Call& call, Expectations& expectations) {
    expect_outputs<Real>(bind(call), call.dtype(), expectations);
  };
}

template <class Real>
double error_at(const BoundGraph& graph, const BoundOptions& options, const std::string& step,
                std::size_t output, std::int64_t element) {
  const Array<Real> values =
      evaluate<Real>(*graph.plan, graph.leaves, options, &step).outputs[output];
  return static_cast<double>(values[values.layout.offset + element].error());
}

}  // namespace

template <class Real>
void expect_outputs(const BoundGraph& graph, DType storage, Expectations& expectations) {
  const NotFinite inputs = not_finite_inputs(graph);
  const bool are_inputs_finite = !inputs.has_any();
  const bool is_unfused = expectations.has_views() && size_of(storage) == 2;
  const auto at = [&, has_nan = inputs.has_nan](Bound bound) {
    return evaluate<Real>(*graph.plan, graph.leaves,
                          {bound, compute_type(storage), graph.allow, has_nan,
                           is_unfused ? std::optional(storage) : std::nullopt});
  };
  const bool has_standard = expectations.needs_standard();
  const bool has_both = has_standard && expectations.needs_strict();
  const Errors<Real> strict = has_both ? errors_of(at(Bound::strict)) : Errors<Real>();
  const Evaluation<Real> last = at(has_standard ? Bound::standard : Bound::strict);
  const bool has_typical = has_standard && last.has_zero_mean_sum && expectations.is_data_random();
  const Errors<Real> typical = has_typical ? errors_of(at(Bound::typical)) : Errors<Real>();

  const std::vector<bool> may_spread = outputs_open_to_spreading(inputs, last);
  for (std::size_t output = 0; output < last.outputs.size(); ++output) {
    const Array<Real>& values = last.outputs[output];
    Expected& expected = expectations.output(graph.plan->graph->outputs[output].name);
    for (std::int64_t index = 0; index < values.length(); ++index) {
      const Bounded<Real>& x = values[values.layout.offset + index];
      const Size<Real> own = has_both ? strict[output][index] : x.signed_error();
      expected.add(x.value,
                   Allowance<Size<Real>>{
                       .strict = strict_rule(x.near(), own, graph.edges),
                       .standard = standard_rule(x, are_inputs_finite),
                       .may_spread = may_spread[output],
                       .derived = {{std::abs(own), x.error(),
                                    has_typical ? std::abs(typical[output][index]) : x.error()}}});
    }
  }
}

template void expect_outputs<Precise>(const BoundGraph&, DType, Expectations&);
template void expect_outputs<Extended>(const BoundGraph&, DType, Expectations&);
template void expect_outputs<double>(const BoundGraph&, DType, Expectations&);

Reference graph_reference(const std::vector<std::string>& outputs,
                          const std::function<BoundGraph(const Call&)>& bind) {
  Reference reference{.instances = {graph_formula<Precise>(bind), graph_formula<Extended>(bind),
                                    graph_formula<double>(bind)},
                      .is_graph = true};
  for (const std::string& name : outputs) {
    reference.limits.push_back({name});
  }
  return reference;
}

std::vector<std::pair<std::string, double>> errors_by_step(const BoundGraph& graph, DType storage,
                                                           Bound bound, std::size_t output,
                                                           std::int64_t element) {
  std::set<std::string> steps;
  for (const Node& node : graph.plan->graph->nodes) {
    const bool may_err = is_among(node.primitive, Primitive::cast, Primitive::power) ||
                         is_among(node.primitive, Primitive::sum, Primitive::matmul) ||
                         node.primitive == Primitive::scatter_add;
    if (may_err) steps.insert(node.step);
  }
  const BoundOptions options{bound, compute_type(storage), graph.allow};
  const auto error_from = storage == DType::f64 ? error_at<Extended> : error_at<double>;
  std::multimap<double, std::string, std::greater<>> ranked;
  for (const std::string& step : steps) {
    ranked.emplace(error_from(graph, options, step, output, element), step);
  }
  std::vector<std::pair<std::string, double>> errors;
  for (const auto& [error, step] : ranked) {
    if (error > 0) errors.emplace_back(step, error);
  }
  return errors;
}

}  // namespace kernelgate::reference
