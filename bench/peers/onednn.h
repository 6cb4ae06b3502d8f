// What the files of the oneDNN plug-in share. A primitive is made once for each problem.
#pragma once

#include <kernelgate/plugin.h>
#include <omp.h>

#include <dnnl.hpp>
#include <map>
#include <unordered_map>

namespace onednn_peer {

using dnnl::memory;
using Type = memory::data_type;

inline const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

inline Type type_of(DLDataType dtype) {
  if (dtype.code == kDLBfloat) return Type::bf16;
  return dtype.bits == 16 ? Type::f16 : Type::f32;
}

/// All that a primitive depends on.
struct Problem {
  std::int64_t rows;
  std::int64_t width;
  Type type;
  Type weights;
  float epsilon;
  int threads;

  auto operator<=>(const Problem&) const = default;

  memory::desc matrix() const { return {{rows, width}, type, memory::format_tag::ab}; }
  memory::desc statistics() const { return {{rows}, Type::f32, memory::format_tag::a}; }
  memory::desc row(Type of) const { return {{width}, of, memory::format_tag::a}; }
};

/// Binds the call's tensor `name` to `argument`, reusing the memory object of the last call.
inline void bind(std::unordered_map<int, memory>& arguments, int argument,
                 const memory::desc& layout, const KgCall* call, const char* name) {
  memory& bound = arguments[argument];
  if (!bound) bound = memory(layout, engine(), DNNL_MEMORY_NONE);
  bound.set_data_handle(kg_data(call, name));
}

template <class Plan>
KgStatus run_plan(const Problem& problem, const KgCall* call) {
  static std::map<Problem, Plan> plans;
  omp_set_num_threads(call->threads);
  try {
    plans.try_emplace(problem, problem).first->second.run(call);
    return KG_OK;
  } catch (const dnnl::error& error) {
    return kg_refuse(call, error.status == dnnl_unimplemented ? KG_UNSUPPORTED : KG_ERROR,
                     error.what());
  }
}

// These take the attributes of the timed cases alone.
KgStatus run_softmax(const KgCall* call);
KgStatus run_softmax_grad(const KgCall* call);
KgStatus run_gelu(const KgCall* call);
KgStatus run_gelu_grad(const KgCall* call);
KgStatus run_swiglu(const KgCall* call);

}  // namespace onednn_peer
