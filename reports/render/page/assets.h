// Files that the build embeds.
#pragma once

namespace kernelgate::reports::assets {

extern const char* const kTemplate;
extern const char* const kTable;
extern const char* const kStyle;
extern const char* const kScript;
extern const char* const kChartJs;
extern const char* const kChartJsLicence;

}  // namespace kernelgate::reports::assets
