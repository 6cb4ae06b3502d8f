// oneDNN as a plug-in, and its normalisations. Weights and their gradients pass through f32, which
// its fast kernels need.
#include "bench/peers/onednn.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace onednn_peer {
namespace {

constexpr auto kAffine = static_cast<dnnl::normalization_flags>(dnnl_use_scale | dnnl_use_shift);
constexpr auto kRms = static_cast<dnnl::normalization_flags>(dnnl_use_scale | dnnl_rms_norm);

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

dnnl::layer_normalization_forward::primitive_desc describe_forward(
    const Problem& problem, dnnl::normalization_flags flags = kAffine) {
  return {engine(),
          dnnl::prop_kind::forward_training,
          problem.matrix(),
          problem.matrix(),
          problem.statistics(),
          problem.epsilon,
          flags};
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
  return run_plan<Direction>(problem, call);
}

/// Its statistic is the mean square, where ours is the inverse root of that plus epsilon.
struct RmsForward : Plan {
  static constexpr std::array kNeeded{"weight"};

  explicit RmsForward(const Problem& problem)
      : Plan(problem), primitive(describe_forward(problem, kRms)), epsilon(problem.epsilon) {}

  void run(const KgCall* call) {
    bind(arguments, DNNL_ARG_SRC, matrix, call, "x");
    bind(arguments, DNNL_ARG_DST, matrix, call, "y");
    bind(arguments, DNNL_ARG_VARIANCE, statistics, call, "inverse_rms");
    arguments[DNNL_ARG_SCALE] = scale.read(stream, kg_data(call, "weight"));
    primitive.execute(stream, arguments);
    stream.wait();
    auto* rows = static_cast<float*>(kg_data(call, "inverse_rms"));
    std::transform(rows, rows + statistics.get_dims()[0], rows,
                   [this](float square) { return 1 / std::sqrt(square + epsilon); });
  }

  dnnl::layer_normalization_forward primitive;
  float epsilon;
};

struct RmsBackward : Plan {
  static constexpr std::array kNeeded{"weight", "dweight"};

  explicit RmsBackward(const Problem& problem)
      : Plan(problem),
        primitive(dnnl::layer_normalization_backward::primitive_desc(
            engine(), dnnl::prop_kind::backward, matrix, matrix, matrix, statistics, 0, kRms,
            describe_forward(problem, kRms))),
        dweight(problem) {
    arguments[DNNL_ARG_VARIANCE] = memory(statistics, engine());
  }

  void run(const KgCall* call) {
    const auto* rows = static_cast<const float*>(kg_data(call, "inverse_rms"));
    std::transform(rows, rows + statistics.get_dims()[0],
                   static_cast<float*>(arguments[DNNL_ARG_VARIANCE].get_data_handle()),
                   [](float inverse) { return 1 / (inverse * inverse); });
    bind(arguments, DNNL_ARG_SRC, matrix, call, "x");
    bind(arguments, DNNL_ARG_DIFF_DST, matrix, call, "dy");
    bind(arguments, DNNL_ARG_DIFF_SRC, matrix, call, "dx");
    arguments[DNNL_ARG_SCALE] = scale.read(stream, kg_data(call, "weight"));
    arguments[DNNL_ARG_DIFF_SCALE] = dweight.at(kg_data(call, "dweight"));
    primitive.execute(stream, arguments);
    dweight.write_back(stream);
    stream.wait();
  }

  dnnl::layer_normalization_backward primitive;
  Weights dweight;
};

template <class Direction>
KgStatus run_rms_kernel(const KgCall* call) {
  constexpr bool kIsForward = std::is_same_v<Direction, RmsForward>;
  const auto is_absent = [call](const char* name) { return kg_tensor(call, name) == nullptr; };
  const DLTensor* x = kg_tensor(call, "x");
  if (std::ranges::any_of(Direction::kNeeded, is_absent) ||
      (kIsForward && !is_absent("residual")) || kg_attribute(call, "weight_offset")->real != 0 ||
      kg_elements(x, 0) == 0) {
    return kg_refuse(call, KG_UNSUPPORTED, "it takes only the timed cases");
  }
  const std::int64_t width = kg_elements(x, -1);
  const double epsilon = kIsForward ? kg_attribute(call, "epsilon")->real : 0;
  return run_plan<Direction>(
      {kg_elements(x, 0) / width, width, type_of(x->dtype),
       type_of(kg_tensor(call, "weight")->dtype), static_cast<float>(epsilon), call->threads},
      call);
}

constexpr const char* kTypes = "f32,f16,bf16";
constexpr auto kKernels =
    std::to_array<KgKernel>({{"layer_norm", kTypes, run_kernel<Forward>},
                             {"layer_norm_grad", kTypes, run_kernel<Backward>},
                             {"rms_norm", kTypes, run_rms_kernel<RmsForward>},
                             {"rms_norm_grad", kTypes, run_rms_kernel<RmsBackward>},
                             {"softmax", kTypes, run_softmax},
                             {"softmax_grad", kTypes, run_softmax_grad},
                             {"gelu", kTypes, run_gelu},
                             {"gelu_grad", kTypes, run_gelu_grad},
                             {"swiglu", kTypes, run_swiglu}});
constexpr KgPlugin kPlugin{KG_ABI_VERSION, "onednn", kDLCPU, kKernels.data(), kKernels.size()};

}  // namespace
}  // namespace onednn_peer

const KgPlugin* kernelgate_plugin() {
  return &onednn_peer::kPlugin;
}
