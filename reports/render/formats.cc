#include "reports/render/formats.h"

#include "reports/model/atomic_file.h"
#include "reports/model/result_file.h"
#include "reports/render/page/page.h"

namespace kernelgate::reports {

std::filesystem::path write_reports(const std::filesystem::path& folder, const Results& results,
                                    const std::vector<Trend>& trends) {
  std::map<std::string, std::string> files = csv_files(results);
  files["report.json"] = result_json(results);
  files["junit.xml"] = junit_xml(results);
  files["summary.md"] = markdown_summary(results, trends);
  files["index.html"] = html_page(results, trends);

  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    throw std::runtime_error("cannot make the folder " + folder.string() + ": " + error.message());
  }
  write_together(folder, files);
  return std::filesystem::canonical(folder) / "index.html";
}

}  // namespace kernelgate::reports
