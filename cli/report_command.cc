#include "cli/commands.h"
#include "engine/history.h"
#include "reports/model/run_status.h"
#include "reports/model/shards.h"
#include "reports/render/findings.h"
#include "reports/render/formats.h"

namespace kernelgate::cli {

ExitStatus report_command(const Invocation& call) {
  const Request& request = call.request;
  const reports::Results results = reports::read_merged(request.result_files);
  std::vector<reports::Trend> trends;
  if (!request.history.file.empty()) {
    trends = engine::find_trends(request.history.file, request.history.last, "", request.options,
                                 call.environment);
  }
  const std::filesystem::path page = write_reports(request.out, results, trends);
  for (const std::string& line : tallies(results)) {
    call.console.out << line << '\n';
  }
  call.console.out << title_of(status_of(results)) << ". The report is " << page.string() << '\n';
  return engine::has_passed(results) ? kPassed : kFailed;
}

}  // namespace kernelgate::cli
