#include "reports/render/page/page.h"

namespace kernelgate::reports {

// It still replaces the page of an earlier run, whose verdict may differ.
std::string html_page(const Results& /*results*/, const std::vector<Trend>& /*trends*/) {
  return R"(<!doctype html>
<title>kernelgate</title>
<p>This kernelgate was built without its HTML report. <a href="summary.md">summary.md</a> has the
verdict. Another build can make the page: <code>kernelgate report report.json --out .</code></p>
)";
}

}  // namespace kernelgate::reports
