// An operator that a user has defined: a signature, and the graphs that are its reference.
#pragma once

#include <mutex>

#include "reference/graph/graph_reference.h"
#include "verify/model/operator.h"
#include "verify/model/signature.h"

namespace kernelgate::verify {

/// All that a reference's Python code can branch on, but the sizes.
struct Variant {
  DType dtype = DType::f32;
  /// A real as it is rounded to C, and a choice by its position.
  std::map<std::string, double> attributes = {};
  /// The optional inputs that are left out.
  std::vector<std::string> absent = {};

  auto operator<=>(const Variant&) const = default;
};

/// One run of the reference.
struct Trace {
  Variant variant;
  /// It serves the sizes at which none of these is 0.
  std::vector<Expression> conditions = {};
  reference::Graph graph = {};
};

/// What a definition file holds.
struct DefinitionRecord {
  Signature signature;
  std::vector<reference::Allow> allow = {};
  reference::Tables tables = {};
  std::vector<Trace> traces = {};
};

/// The graph of one call, whose shapes are all numbers.
struct CaseGraph {
  std::shared_ptr<const reference::Plan> plan;
  reference::Tables tables = {};
  /// The inputs whose values the reference has read. The graph serves no other values of them.
  std::vector<std::string> steering = {};
};

Cost cost_of(const reference::Plan& plan, DType storage);

/// Python's side of a definition that is traced for each case, because its reference reads values
/// or a function draws its inputs. Each throws Error if the user's code refuses.
class CaseTracer {
 public:
  virtual ~CaseTracer() = default;

  /// `tensors` has the inputs, and any of the outputs that are `followed`.
  virtual CaseGraph trace(const Variant& variant, const reference::Tables& tensors) const = 0;
  /// The same on ordinary inputs.
  virtual CaseGraph trace_ordinary(const Variant& variant, const Sizes& sizes) const = 0;
  /// An estimate, since a sweep weighs far more shapes than could be traced.
  virtual Cost cost(const Sizes& sizes, DType storage) const = 0;
  /// For a signature that is drawn.
  virtual reference::Tables draw(const Variant& variant, const Sizes& sizes,
                                 std::uint64_t key) const = 0;

  /// The first dimension's ordinary size, from which the others count up.
  std::int64_t usual_size = 0;
  /// If its inputs are cut from those of a recorded call, that call's size in each dimension.
  std::vector<std::int64_t> recorded_sizes;
  /// The outputs that are the indices of a sort. Where the kernel's are sound, the graph takes
  /// them.
  std::vector<std::string> followed;
  /// It stands for the graphs, each of which has its case's values in it.
  std::string digest;
};

class Definition {
 public:
  /// Runs the reference once more, and adds the traces and tables to the record. The first trace of
  /// a variant is always at the same sizes. Throws Error if the reference refuses.
  using Tracer = std::function<void(const Variant&, const Sizes&, DefinitionRecord&)>;

  /// For each floating-point input that has any, a bool mask of the elements that no output
  /// depends on.
  using UnusedFinder = std::function<reference::Tables(const Variant&, const reference::Tables&)>;

  /// What only a definition in Python has. It has either kind of tracer.
  struct Source {
    Tracer tracer;
    std::shared_ptr<const CaseTracer> case_tracer;
    UnusedFinder find_unused;
  };

  /// Without a source it serves only what the record's own traces do.
  explicit Definition(DefinitionRecord record, Source source = {})
      : record_(std::move(record)), source_(std::move(source)) {}

  const DefinitionRecord& record() const { return record_; }
  /// Null unless it is traced for each case.
  const CaseTracer* case_tracer() const { return source_.case_tracer.get(); }

  // These read only a call's attributes, the type T, and which inputs there are.

  /// On ordinary inputs, if values matter. Throws ArgumentError if no trace serves the call.
  std::shared_ptr<const reference::Plan> plan(const Call& call, const Sizes& sizes) const;
  /// The inputs that the user's function gives. Throws ArgumentError if it refuses.
  reference::Tables draw(const Call& call, const Sizes& sizes, std::uint64_t key) const;
  /// It changes with the signature, `allow`, or the graph of the call's variant.
  std::string digest(const Call& call, const Sizes& sizes) const;

  // These take a call that has its inputs, and throw ArgumentError if the reference refuses them.

  CaseGraph graph_of(const Call& call) const;
  /// The call must outlive the result.
  reference::CallGraph bind(const Call& call) const;
  /// Empty for a definition from a file.
  reference::Tables unused_elements(const Call& call) const;
  /// A definition that needs no Python, and serves just this call.
  DefinitionRecord record_for(const Call& call) const;

 private:
  Variant variant_of(const Call& call) const;
  /// Gives what ask(variant) does, and makes its Error the fault of the request.
  template <class Ask>
  auto asking(const Call& call, const Ask& ask) const;
  const Trace* trace_for(const Variant& variant, const Sizes& sizes) const;
  reference::Plan new_plan(const Variant& variant, const Sizes& sizes) const;

  // Traces are added as cases need them.
  mutable std::recursive_mutex mutex_;
  mutable DefinitionRecord record_;
  Source source_;
  mutable std::map<const Variant, std::string> digests_;
  mutable std::map<std::pair<Variant, Sizes>, std::shared_ptr<const reference::Plan>> plans_;
};

inline bool is_traced_per_case(const Operator& op) {
  return op.definition && op.definition->case_tracer() != nullptr;
}

/// Throws Error if the signature does not hold together.
Operator defined_operator(const std::shared_ptr<const Definition>& definition);

}  // namespace kernelgate::verify
