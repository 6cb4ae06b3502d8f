#include "verify/files/checkpoint_index.h"

#include <nlohmann/json.hpp>

namespace kernelgate::verify {

std::map<std::string, std::string> read_checkpoint_index(BinaryFile& file) {
  constexpr std::uint64_t kMostBytes = 100'000'000;
  if (file.size() > kMostBytes) throw Error("an index of over 100 MB is not read");
  try {
    return nlohmann::json::parse(file.read(0, file.size(), "the index")).at("weight_map");
  } catch (const nlohmann::json::exception& error) {
    throw Error(std::string("this is not a checkpoint's index, which has a weight_map: ") +
                error.what());
  }
}

}  // namespace kernelgate::verify
