// Saving results, and merging them into a report.
#include <sstream>

#include "engine/output_files.h"
#include "python/core/bindings.h"
#include "reports/model/atomic_file.h"
#include "reports/model/result_file.h"
#include "reports/model/shards.h"
#include "reports/render/findings.h"
#include "reports/render/formats.h"

namespace kernelgate::python {
namespace {

/// Merges the texts of result files, writes every report, and returns the summary. `is_complete`
/// says whether all the runs that there should have been are among them.
nb::object report(const std::vector<std::string>& texts, const nb::bytes& folder,
                  bool is_complete) {
  std::vector<reports::Results> runs;
  for (const std::string& text : texts) {
    std::istringstream stream(text);
    runs.push_back(reports::read_results(stream));
  }
  reports::Results results = runs.empty() ? reports::Results() : side_by_side(std::move(runs));
  results.complete = results.complete && is_complete;
  std::string summary;
  for (const std::string& line : tallies(results)) {
    summary += line + '\n';
  }
  return decoded(summary + "The report is " +
                 write_reports(string_of(folder), results, {}).string());
}

void save_results(std::string_view file_text, const nb::bytes& path) {
  engine::require_free_for_results("saving", string_of(path));
  reports::write_atomically(string_of(path), file_text);
}

}  // namespace

void bind_results(nb::module_& module) {
  module.def("save_results", save_results);
  module.def("report", report);
}

}  // namespace kernelgate::python
