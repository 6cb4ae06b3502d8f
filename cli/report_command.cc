#include <filesystem>

#include "cli/commands.h"
#include "kernelgate/error.h"
#include "reports/atomic_file.h"
#include "reports/formats/formats.h"
#include "reports/history/history.h"
#include "reports/page/page.h"
#include "reports/result_file.h"
#include "reports/shards.h"
#include "reports/standing.h"

namespace kernelgate::cli {

ExitStatus report_command(Session& session) {
  namespace fs = std::filesystem;
  const Request& request = session.request();
  const reports::Results results = reports::read_merged(request.files);
  std::vector<reports::Trend> trends;
  if (!request.history.file.empty()) {
    trends = reports::read_history(request.history.file, request.history.last,
                                   [](const reports::Series& /*series*/) { return true; });
    find_steps(trends, request.effect);
  }
  std::map<std::string, std::string> files = csv_files(results);
  files["report.json"] = result_json(results);
  files["junit.xml"] = junit_xml(results);
  files["summary.md"] = markdown_summary(results, trends);
  files["index.html"] = html_page(results, trends);

  std::error_code error;
  fs::create_directories(request.out, error);
  if (error) throw Error("cannot make the folder " + request.out + ": " + error.message());
  reports::write_together(request.out, files);

  std::ostream& out = session.console().out;
  for (const std::string& line : tallies(results)) {
    out << line << '\n';
  }
  out << title_of(standing_of(results)) << ". The report is "
      << (fs::canonical(request.out) / "index.html").string() << '\n';
  return status_of(results);
}

}  // namespace kernelgate::cli
