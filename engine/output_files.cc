#include "engine/output_files.h"

#include <filesystem>

#include "bench/google_json.h"
#include "engine/engine.h"
#include "kernelgate/error.h"
#include "reports/model/atomic_file.h"
#include "reports/model/result_file.h"
#include "verify/files/tensor_file.h"

namespace kernelgate::engine {

void require_free_for_results(const std::string& writer, const std::string& path) {
  reports::require_writable(path);
  if (verify::holds_tensors(path)) throw Error(writer + " would overwrite the tensors in " + path);
}

void require_harmless_outputs(const Options& options, std::vector<std::string> also_read) {
  namespace fs = std::filesystem;
  std::vector<std::string> others = std::move(also_read);
  others.insert(others.end(), options.case_files.begin(), options.case_files.end());
  others.insert(others.end(), options.plugins.begin(), options.plugins.end());
  others.insert(others.end(), options.definitions.begin(), options.definitions.end());
  others.push_back(options.baseline);
  for (const auto& [flag, path] : {std::pair("--json", options.result_file),
                                   {"--benchmark-out", options.google_benchmark_file}}) {
    if (path.empty()) continue;
    require_free_for_results(flag, path);
    for (const std::string& other : others) {
      if (other.empty() || fs::is_other(path) || fs::is_other(other)) continue;
      if (fs::weakly_canonical(fs::absolute(other)) != fs::weakly_canonical(fs::absolute(path)))
        continue;
      throw Error(flag + (" would overwrite " + other + ", which this command also uses"));
    }
    others.push_back(path);
  }
}

void write_results(const reports::Results& results, const Options& options) {
  if (!options.result_file.empty()) {
    reports::write_atomically(options.result_file, result_json(results));
  }
  if (!options.google_benchmark_file.empty()) {
    reports::write_atomically(options.google_benchmark_file, bench::google_benchmark_json(results));
  }
}

}  // namespace kernelgate::engine
