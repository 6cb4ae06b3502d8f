// The keys of each result record. docs/result.schema.json states the same for other programs.
#pragma once

#include "reports/model/archive.h"
#include "reports/model/results.h"

namespace kernelgate::reports {

void describe(Archive& archive, Subject& subject);
void describe(Archive& archive, Judgement& judgement);
void describe(Archive& archive, TimingResult& timing);
void describe(Archive& archive, Estimate& estimate);
void describe(Archive& archive, ExternalKernels& kernels);
void describe(Archive& archive, Results& results);

}  // namespace kernelgate::reports
