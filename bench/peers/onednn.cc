// oneDNN's layer normalisation and its gradient, as a plug-in. A primitive is made once for each
// problem. Weights and their gradients pass through f32, which its fast kernels need.
#include <kernelgate/plugin.h>
#include <omp.h>

#include <array>
#include <dnnl.hpp>
#include <map>
#include <unordered_map>

namespace {

using dnnl::memory;
using Type = memory::data_type;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

Type type_of(DLDataType dtype) {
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

constexpr auto kAffine = static_cast<dnnl::normalization_flags>(dnnl_use_scale | dnnl_use_shift);

/// A per-column argument, and its f32 copy if it has another type.
class Weights {
 public:
  explicit Weights(const Problem& problem)
      : own_(problem.row(problem.weights), engine(), DNNL_MEMORY_NONE), wide_(own_) {
    if (problem.weights == Type::f32) return;
    wide_ = memory(problem.row(Type::f32), engine());
    widen_ = dnnl::reorder(own_, wide_);
    narrow_ = dnnl::reorder(wide_, own_);
  }

  const memory& at(void* data) {
    own_.set_data_handle(data);
    return wide_;
  }
  const memory& read(const dnnl::stream& stream, void* data) {
    at(data);
    if (widen_) widen_.execute(stream, own_, wide_);
    return wide_;
  }
  void write_back(const dnnl::stream& stream) {
    if (narrow_) narrow_.execute(stream, wide_, own_);
  }

 private:
  memory own_;
  memory wide_;
  dnnl::reorder widen_;
  dnnl::reorder narrow_;
};

/// Binds the call's tensor `name` to `argument`, reusing the memory object of the last call.
void bind(std::unordered_map<int, memory>& arguments, int argument, const memory::desc& layout,
          const KgCall* call, const char* name) {
  memory& bound = arguments[argument];
  if (!bound) bound = memory(layout, engine(), DNNL_MEMORY_NONE);
  bound.set_data_handle(kg_data(call, name));
}

dnnl::layer_normalization_forward::primitive_desc describe_forward(const Problem& problem) {
  return {engine(),
          dnnl::prop_kind::forward_training,
          problem.matrix(),
          problem.matrix(),
          problem.statistics(),
          problem.epsilon,
          kAffine};
}

/// What both directions have.
struct Plan {
  explicit Plan(const Problem& problem)
      : matrix(problem.matrix()), statistics(problem.statistics()), scale(problem) {}

  void bind_shared(const KgCall* call) {
    bind(arguments, DNNL_ARG_SRC, matrix, call, "x");
    bind(arguments, DNNL_ARG_MEAN, statistics, call, "mean");
    bind(arguments, DNNL_ARG_VARIANCE, statistics, call, "variance");
    arguments[DNNL_ARG_SCALE] = scale.read(stream, kg_data(call, "scale"));
  }

  memory::desc matrix;
  memory::desc statistics;
  Weights scale;
  dnnl::stream stream{engine()};
  std::unordered_map<int, memory> arguments;
};

struct Forward : Plan {
  static constexpr std::array kNeeded{"scale", "bias"};

  explicit Forward(const Problem& problem)
      : Plan(problem), primitive(describe_forward(problem)), bias(problem) {}

  void run(const KgCall* call) {
    bind_shared(call);
    bind(arguments, DNNL_ARG_DST, matrix, call, "y");
    arguments[DNNL_ARG_SHIFT] = bias.read(stream, kg_data(call, "bias"));
    primitive.execute(stream, arguments);
    stream.wait();
  }

  dnnl::layer_normalization_forward primitive;
  Weights bias;
};

struct Backward : Plan {
  static constexpr std::array kNeeded{"scale", "dx", "dscale", "dbias"};

  explicit Backward(const Problem& problem)
      : Plan(problem),
        primitive(dnnl::layer_normalization_backward::primitive_desc(
            engine(), dnnl::prop_kind::backward, matrix, matrix, matrix, statistics,
            problem.epsilon, kAffine, describe_forward(problem))),
        dscale(problem),
        dbias(problem) {}

  void run(const KgCall* call) {
    bind_shared(call);
    bind(arguments, DNNL_ARG_DIFF_DST, matrix, call, "dy");
    bind(arguments, DNNL_ARG_DIFF_SRC, matrix, call, "dx");
    // It asks for a shift, and does not read it.
    arguments[DNNL_ARG_SHIFT] = arguments[DNNL_ARG_SCALE];
    arguments[DNNL_ARG_DIFF_SCALE] = dscale.at(kg_data(call, "dscale"));
    arguments[DNNL_ARG_DIFF_SHIFT] = dbias.at(kg_data(call, "dbias"));
    primitive.execute(stream, arguments);
    dscale.write_back(stream);
    dbias.write_back(stream);
    stream.wait();
  }

  dnnl::layer_normalization_backward primitive;
  Weights dscale;
  Weights dbias;
};

template <class Direction>
KgStatus run_kernel(const KgCall* call) {
  for (const char* name : Direction::kNeeded) {
    if (kg_tensor(call, name) != nullptr) continue;
    return kg_refuse(call, KG_UNSUPPORTED, "it needs every optional argument");
  }
  const DLTensor* x = kg_tensor(call, "x");
  if (kg_elements(x, 0) == 0) return kg_refuse(call, KG_UNSUPPORTED, "it needs a row");
  const std::int64_t width = kg_elements(x, kg_attribute(call, "begin_norm_axis")->integer);
  const Problem problem{kg_elements(x, 0) / width,
                        width,
                        type_of(x->dtype),
                        type_of(kg_tensor(call, "scale")->dtype),
                        static_cast<float>(kg_attribute(call, "epsilon")->real),
                        call->threads};
  static std::map<Problem, Direction> plans;
  omp_set_num_threads(call->threads);
  try {
    plans.try_emplace(problem, problem).first->second.run(call);
    return KG_OK;
  } catch (const dnnl::error& error) {
    return kg_refuse(call, error.status == dnnl_unimplemented ? KG_UNSUPPORTED : KG_ERROR,
                     error.what());
  }
}

constexpr std::array<KgKernel, 2> kKernels{
    {{"layer_norm", "f32,f16,bf16", run_kernel<Forward>},
     {"layer_norm_grad", "f32,f16,bf16", run_kernel<Backward>}}};
constexpr KgPlugin kPlugin{KG_ABI_VERSION, "onednn", kDLCPU, kKernels.data(), kKernels.size()};

}  // namespace

const KgPlugin* kernelgate_plugin() {
  return &kPlugin;
}
