// Calls layer_norm through its typed function, then scale by name, and counts the calls.
#include <kernelgate/kernelgate.h>

#include <iostream>
#include <vector>

int main() try {
  namespace kg = kernelgate;
  const kg::Registry registry = kg::make_registry();
  kg::Context context(registry.backend("cpu"), {.threads = 2});
  kg::CallCounter counter;
  context.count_calls(&counter);

  const std::vector<float> data{40000, 40001, 40002, 40003};
  const kg::Tensor x = kg::Tensor::view(data.data(), {1, 4});
  // Outputs that are undefined get their inferred type and shape.
  kg::Tensor y;
  kg::Tensor mean;
  kg::Tensor variance;
  kg::layer_norm({.x = x}, {y, mean, variance}, {.epsilon = 1e-5}, &context);

  kg::Call call(registry.schema("scale"));
  context.run(call.set_input("x", y).set_attribute("scale", 2).set_output("y", y));

  for (const float value : y.values<float>()) {
    std::cout << value << ' ';
  }
  std::cout << '\n' << counter.report();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
