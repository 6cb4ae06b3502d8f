#include "engine/session.h"

namespace kernelgate::engine {

KernelList list_kernels(const Options& options, const RunEnvironment& environment) {
  Session session(options, environment);
  KernelList list{select_operators(session.operators(), session.selection()), {}, {}};
  for (const verify::Operator* op : list.operators) {
    list.dtypes.push_back(select_dtypes(*op->schema, session.selection()));
  }
  if (!options.backends.empty()) {
    list.backends = session.tested_backends({});
    return list;
  }
  // Every backend is listed, even one that is unavailable.
  for (const auto& backend : session.registry().backends()) {
    list.backends.push_back(verify::under_test(backend));
  }
  return list;
}

}  // namespace kernelgate::engine
