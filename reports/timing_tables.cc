#include <fmt/format.h>

#include <algorithm>

#include "reports/table.h"
#include "reports/terminal.h"

namespace kernelgate::reports {
namespace {

constexpr std::size_t kSubjectColumns = 4;

std::string duration(double seconds) {
  if (seconds < 1e-6) return fmt::format("{:.0f} ns", seconds * 1e9);
  if (seconds < 1e-3) return fmt::format("{:.1f} us", seconds * 1e6);
  return fmt::format("{:.2f} ms", seconds * 1e3);
}

std::vector<std::string> row_for(const TimingResult& result,
                                 std::initializer_list<std::string> figures) {
  const Subject& subject = result.subject;
  std::vector<std::string> row{subject.op, subject.backend, subject.dtype,
                               fmt::format("{}", fmt::join(subject.shape, "x"))};
  row.insert(row.end(), figures);
  return row;
}

std::string gigabytes_per_second(const TimingResult& result, int decimals) {
  return fmt::format("{:.{}f}", static_cast<double>(result.bytes) / result.seconds / 1e9, decimals);
}

void print_hardware(std::ostream& out, const Results& results) {
  Table table{{"operator", "backend", "type", "shape", "time", "GB/s", "roofline", "speed over"}};
  for (const TimingResult& result : results.timing) {
    if (result.emulated) continue;
    std::vector<std::string> peers;
    peers.reserve(result.peers.size());
    for (const Peer& peer : result.peers) {
      peers.push_back(fmt::format("{:.2f}x {} ({})", peer.ratio, peer.name, name_of(peer.verdict)));
    }
    table.push_back(row_for(result, {duration(result.seconds), gigabytes_per_second(result, 1),
                                     fmt::format("{:.0f}%", 100 * result.roofline_fraction),
                                     fmt::format("{}", fmt::join(peers, ", "))}));
  }
  if (table.size() == 1) return;
  print_table(out, table, kSubjectColumns);
  out << fmt::format("{}, {}, threads: {}\n", results.machine.cpu, results.machine.simd,
                     results.machine.threads);
  if (!results.machine.gpu.empty()) {
    const bool cold = std::ranges::any_of(results.timing, &TimingResult::cold_cache);
    out << fmt::format("{}, {} L2\n", results.machine.gpu, cold ? "cold" : "warm");
  }
  out << '\n';
}

void print_emulated(std::ostream& out, const Results& results) {
  Table table{{"operator", "backend", "type", "shape", "DMA/necessary", "launches", "L3 bytes",
               "global scratch", "emulated time", "emulated GB/s"}};
  for (const TimingResult& result : results.timing) {
    if (!result.emulated) continue;
    const DeviceCosts& costs = *result.emulated;
    const double traffic = static_cast<double>(costs.dma_bytes) / static_cast<double>(result.bytes);
    table.push_back(row_for(result, {fmt::format("{:.3f}", traffic), std::to_string(costs.launches),
                                     std::to_string(costs.peak_l3_bytes),
                                     std::to_string(costs.peak_global_scratch_bytes),
                                     duration(result.seconds), gigabytes_per_second(result, 2)}));
  }
  if (table.size() == 1) return;
  print_table(out, table, kSubjectColumns);
  out << fmt::format("Emulated on {}. The times say nothing about hardware.\n{}\n\n",
                     results.machine.cpu, results.machine.xpu);
}

void print_call_costs(std::ostream& out, const Results& results) {
  if (results.call_costs.empty()) return;
  Table table{{"scale on one f32, called", "per call"}};
  for (const CallCost& cost : results.call_costs) {
    table.push_back({cost.path, duration(cost.seconds)});
  }
  print_table(out, table, 1);
  out << '\n';
}

}  // namespace

void print_timing_tables(std::ostream& out, const Results& results) {
  print_hardware(out, results);
  print_call_costs(out, results);
  print_emulated(out, results);
}

}  // namespace kernelgate::reports
