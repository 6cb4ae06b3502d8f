#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/program.h"

namespace kernelgate::testing {

/// Runs the program, with real workers, on a library of tests/plugins.
class PluginTest : public ::testing::Test {
 protected:
  struct Run : Outcome {
    /// Null if no result file was written.
    nlohmann::json results;

    std::vector<std::string> each(const std::string& key) const {
      std::vector<std::string> values;
      for (const nlohmann::json& result : results.at("accuracy")) {
        values.push_back(result.value(key, ""));
      }
      return values;
    }
  };

  ~PluginTest() override {
    unsetenv("MISBEHAVE");
    unsetenv("MISBEHAVE_AT");
  }

  Run run(const std::string& behaviour, std::vector<std::string> arguments) const {
    setenv("MISBEHAVE", behaviour.c_str(), 1);
    const std::string json = folder.path("results.json");
    std::filesystem::remove(json);
    const std::string command = arguments.front();
    arguments.insert(arguments.end(), {"--plugin", library});
    if (command == "verify" || command == "bench")
      arguments.insert(arguments.end(), {"--json", json});
    if (command == "verify")
      arguments.insert(arguments.end(), {"--failures", folder.path("saved")});
    return {kernelgate_with_workers(arguments), std::filesystem::exists(json)
                                                    ? nlohmann::json::parse(contents_of(json))
                                                    : nlohmann::json()};
  }

  std::string library = plugin("misbehaving");
  ScratchFolder folder;
};

}  // namespace kernelgate::testing
