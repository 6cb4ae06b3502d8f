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

class Definition {
 public:
  /// Runs the reference once more, and adds the traces and tables to the record. The first trace of
  /// a variant is always at the same sizes. Throws Error if the reference refuses.
  using Tracer = std::function<void(const Variant&, const Sizes&, DefinitionRecord&)>;

  /// Without a tracer it serves only what the record's own traces do.
  explicit Definition(DefinitionRecord record, Tracer tracer = {})
      : record_(std::move(record)), tracer_(std::move(tracer)) {}

  const DefinitionRecord& record() const { return record_; }

  // These read only a call's attributes, the type T, and which inputs there are.

  /// Throws ArgumentError if no trace serves the call.
  std::shared_ptr<const reference::Plan> plan(const Call& call, const Sizes& sizes) const;
  /// It changes with the signature, `allow`, or the graph of the call's variant.
  std::string digest(const Call& call, const Sizes& sizes) const;

  /// For a checked call, which must outlive the result.
  reference::CallGraph bind(const Call& call) const;

 private:
  struct Planned {
    std::shared_ptr<const reference::Plan> plan;
    /// Why there is none.
    std::string refusal;
  };

  Variant variant_of(const Call& call) const;
  const Trace* trace_for(const Variant& variant, const Sizes& sizes) const;
  reference::Plan new_plan(const Variant& variant, const Sizes& sizes) const;

  // Traces are added as cases need them.
  mutable std::recursive_mutex mutex_;
  mutable DefinitionRecord record_;
  Tracer tracer_;
  mutable std::map<const Variant, std::string> digests_;
  mutable std::map<std::pair<Variant, Sizes>, Planned> plans_;
};

/// Throws Error if the signature does not hold together.
Operator defined_operator(const std::shared_ptr<const Definition>& definition);

}  // namespace kernelgate::verify
