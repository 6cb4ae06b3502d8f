#include "bench/roofline.h"

#include "kernelgate/error.h"
#include "verify/execute/guarded_buffer.h"

namespace kernelgate::bench {
namespace {

void run_own_probe(Context& context, verify::Probe probe, const Tensor& memory,
                   bool /*second_way*/) {
  dynamic_cast<const ProbingBackend&>(context.backend()).run_probe(probe, memory);
}

RunProbe* probes_for(const Backend& backend) {
  const Device device = backend.traits().device;
  if (dynamic_cast<const ProbingBackend*>(&backend) != nullptr) return run_own_probe;
  if (device == Device::host) return cpu::run_probe;
#ifdef KERNELGATE_HAS_NVCC
  if (device == Device::cuda) return cuda::run_probe;
#endif
  throw Error("this build cannot measure a roofline on " + std::string(name_of(device)));
}

}  // namespace

Roofline::Roofline(const std::shared_ptr<const Backend>& backend, verify::Probe probe,
                   std::int64_t working_set, int threads)
    : probe_(probe), run_probe_(probes_for(*backend)), context_(backend, {.threads = threads}) {
  // Whole pages, so that every run of every thread is made of whole vectors.
  constexpr std::int64_t kPage = 4096;
  memory_[0] = backend->allocate({DType::i64, {(working_set + kPage - 1) / kPage * (kPage / 8)}});
  verify::poison(*backend, memory_[0]);
}

std::vector<Timer> Roofline::timers() {
  memory_[1] = context_.backend().allocate(memory_[0].type());
  verify::poison(context_.backend(), memory_[1]);
  std::vector<Timer> ways;
  for (const bool second_way : {false, true}) {
    ways.emplace_back([this, second_way] {
      const Tensor& memory = memory_[second_way ? 1 : 0];
      return context_.backend().time(context_,
                                     [&] { run_probe_(context_, probe_, memory, second_way); });
    });
  }
  return ways;
}

Timer Roofline::arithmetic_timer(DType compute) {
  return [this, compute] {
    return context_.backend().time(
        context_, [&] { flops_done_ = cpu::run_multiply_adds(context_, compute); });
  };
}

std::int64_t Roofline::bytes_moved() const {
  return memory_[0].bytes() * (probe_ == verify::Probe::update ? 2 : 1);
}

void Roofline::run() {
  run_probe_(context_, probe_, memory_[0], false);
  context_.backend().synchronize(context_);
}

}  // namespace kernelgate::bench
