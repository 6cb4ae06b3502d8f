#pragma once

#include "reports/history/trend.h"

namespace kernelgate::reports {

/// One HTML page that needs no other file. It stays under 10 MB by listing only so much, and says
/// where it has left something out.
std::string html_page(const Results& results, const std::vector<Trend>& trends);

}  // namespace kernelgate::reports
