// Trains a layer norm's gain and bias through dropout, in f16 with f32 master weights, dynamic loss
// scaling, clipping and LAMB. The loop is the same for every backend: `example_training_loop xpu`.
// It exits with 1 unless the loss falls, and an injected overflow skips its step and lowers the
// scale.
#include <kernelgate/cuda_sim.h>
#include <kernelgate/eigen.h>
#include <kernelgate/kernelgate.h>
#include <kernelgate/xpu.h>

#include <array>
#include <cmath>
#include <iostream>
#include <vector>

namespace {

namespace kg = kernelgate;
using kg::DType;
using kg::Tensor;

constexpr std::int64_t kRows = 32;
constexpr std::int64_t kColumns = 96;
constexpr int kSteps = 60;
constexpr int kStepThatOverflows = 25;

/// Moves numbers between the host and a backend's memory.
class Device {
 public:
  explicit Device(std::shared_ptr<const kg::Backend> backend) : context_(std::move(backend)) {}

  kg::Context* context() { return &context_; }

  /// Element i is value(i). The type is f16, f32 or i32.
  template <class Value>
  Tensor make(DType dtype, const kg::Shape& shape, const Value& value) {
    const Tensor on_host(dtype, shape);
    for (std::int64_t i = 0; i < shape.elements(); ++i) {
      const auto number = static_cast<float>(value(i));
      if (dtype == DType::f16) on_host.values<kg::Float16>()[i] = kg::to_float16(number);
      if (dtype == DType::f32) on_host.values<float>()[i] = number;
      if (dtype == DType::i32) on_host.values<int>()[i] = static_cast<int>(number);
    }
    Tensor on_device = context_.backend().allocate(on_host.type());
    context_.backend().copy(on_host, on_device);
    return on_device;
  }

  Tensor filled(DType dtype, std::int64_t count, double value) {
    return make(dtype, {count}, [value](std::int64_t /*i*/) { return value; });
  }

  template <class T>
  std::vector<T> read(const Tensor& tensor) {
    std::vector<T> values(tensor.elements());
    context_.backend().synchronize(context_);
    context_.backend().copy(tensor, Tensor::view(values.data(), tensor.shape()));
    return values;
  }

 private:
  kg::Context context_;
};

/// An f16 parameter, with its master copy and the optimiser's state.
struct Parameter {
  Parameter(Device& device, double start)
      : value(device.filled(DType::f16, kColumns, start)),
        master(device.filled(DType::f32, kColumns, start)),
        moment1(device.filled(DType::f32, kColumns, 0)),
        moment2(device.filled(DType::f32, kColumns, 0)),
        power1(device.filled(DType::f32, 1, kg::LambAttributes().beta1)),
        power2(device.filled(DType::f32, 1, kg::LambAttributes().beta2)) {}

  Tensor value;
  Tensor master;
  Tensor moment1;
  Tensor moment2;
  Tensor power1;
  Tensor power2;
};

class Trainer {
 public:
  explicit Trainer(std::shared_ptr<const kg::Backend> backend) : device_(std::move(backend)) {
    // The answer to be learnt is a layer norm with another gain and bias.
    const Tensor gain =
        device_.make(DType::f16, {kColumns}, [](auto i) { return 1 + std::sin(i); });
    const Tensor bias = device_.make(DType::f16, {kColumns}, [](auto i) { return std::cos(i); });
    kg::layer_norm({x_, &gain, &bias}, {normalized_, mean_, variance_}, {}, device_.context());
    target_ = device_.read<kg::Float16>(normalized_);
  }

  /// Returns the loss before the step.
  double step(int number, bool overflows) {
    const kg::DropoutAttributes dropout{
        .p = 0.02, .seed = 7, .offset = static_cast<std::uint64_t>(number)};
    kg::Context* context = device_.context();
    kg::layer_norm({x_, &gain_.value, &bias_.value}, {normalized_, mean_, variance_}, {}, context);
    kg::dropout(normalized_, y_, mask_, dropout, context);

    double loss = 0;
    Tensor dy = scaled_loss_gradient(overflows, loss);
    kg::dropout_grad(dy, mask_, dy, dropout, context);
    kg::layer_norm_grad({x_, &gain_.value, mean_, variance_, dy},
                        {.dscale = &gradients_.front(), .dbias = &gradients_.back()}, {}, context);

    kg::check_finite_and_unscale(gradients_, loss_scale_, gradients_, found_infinite_, context);
    kg::update_loss_scaling({gradients_, found_infinite_, loss_scale_, good_steps_, bad_steps_},
                            {gradients_, loss_scale_, good_steps_, bad_steps_},
                            {.incr_every_n_steps = 20,
                             .decr_every_n_nan_or_inf = 1,
                             .incr_ratio = 2,
                             .decr_ratio = 0.5},
                            context);
    update(gain_, gradients_.front());
    update(bias_, gradients_.back());
    return loss;
  }

  float loss_scale() { return device_.read<float>(loss_scale_).front(); }
  std::array<std::vector<float>, 2> weights() {
    return {device_.read<float>(gain_.master), device_.read<float>(bias_.master)};
  }

 private:
  /// The loss is the mean squared error, which the host works out.
  Tensor scaled_loss_gradient(bool overflows, double& loss) {
    const std::vector<kg::Float16> y = device_.read<kg::Float16>(y_);
    const double scale = loss_scale() * (overflows ? 1e9 : 1);
    return device_.make(DType::f16, y_.shape(), [&](std::int64_t i) {
      const double error = kg::to_float(y[i]) - kg::to_float(target_[i]);
      loss += error * error / (kRows * kColumns);
      return scale * 2 * error / (kRows * kColumns);
    });
  }

  void update(Parameter& parameter, Tensor& gradient) {
    auto& [value, master, moment1, moment2, power1, power2] = parameter;
    kg::clip_by_norm(gradient, gradient, {.max_norm = 0.1}, device_.context());
    kg::lamb({value, gradient, rate_, power1, power2, moment1, moment2, &master, &found_infinite_},
             {value, moment1, moment2, power1, power2, &master}, {.multi_precision = true},
             device_.context());
  }

  Device device_;
  Tensor x_ = device_.make(DType::f16, {kRows, kColumns}, [](auto i) { return std::sin(i * i); });
  std::vector<kg::Float16> target_;
  Parameter gain_{device_, 1};
  Parameter bias_{device_, 0.5};
  Tensor rate_ = device_.filled(DType::f32, 1, 0.05);
  Tensor loss_scale_ = device_.filled(DType::f32, 1, 1024);
  Tensor good_steps_ = device_.filled(DType::i32, 1, 0);
  Tensor bad_steps_ = device_.filled(DType::i32, 1, 0);
  // The first step allocates these.
  Tensor normalized_;
  Tensor mean_;
  Tensor variance_;
  Tensor y_;
  Tensor mask_;
  Tensor found_infinite_;
  std::array<Tensor, 2> gradients_;
};

bool train(Trainer& trainer) {
  std::vector<double> losses;
  bool handled_overflow = false;
  for (int step = 0; step < kSteps; ++step) {
    const auto weights = trainer.weights();
    const float scale = trainer.loss_scale();
    losses.push_back(trainer.step(step, step == kStepThatOverflows));
    if (step % 10 == 0) std::cout << "step " << step << ": loss " << losses.back() << '\n';
    if (trainer.weights() != weights) continue;
    std::cout << "step " << step << ": skipped, and the loss scale goes from " << scale << " to "
              << trainer.loss_scale() << '\n';
    handled_overflow = step == kStepThatOverflows && trainer.loss_scale() < scale;
  }
  std::cout << "the loss went from " << losses.front() << " to " << losses.back() << '\n';
  return handled_overflow && losses.back() < losses.front() / 10;
}

}  // namespace

int main(int argc, char** argv) try {
  kg::Registry registry = kg::make_registry();
  registry.add_backend(kg::make_cuda_sim_backend());
  registry.add_backend(kg::make_xpu_backend());
  registry.add_backend(kg::make_eigen_backend());
  Trainer trainer(registry.backend(argc > 1 ? argv[1] : "cpu"));
  return train(trainer) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
