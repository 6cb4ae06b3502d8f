#include "verify/selftest/selftest_list.h"

namespace kernelgate::verify {

void add_selftest_kernel(SelftestKernels& all, SelftestKernel entry, const Kernel& kernel,
                         bool on_device) {
  const Backend::Traits traits{.name = "selftest-" + std::to_string(all.size()),
                               .device = on_device ? Device::xpu : Device::host};
  const std::shared_ptr<Backend> backend =
      on_device ? std::make_shared<FakeDeviceBackend>(traits) : std::make_shared<Backend>(traits);
  for (const DType dtype : entry.schema->dtypes) {
    backend->add_kernel(*entry.schema, dtype, kernel);
  }
  entry.backend = backend;
  all.push_back(std::move(entry));
}

std::vector<SelftestKernel> selftest_kernels(const Operators& operators) {
  SelftestKernels all;
  for (const auto& op : operators) {
    if (op->add_selftests) op->add_selftests(all);
  }
  return all;
}

}  // namespace kernelgate::verify
