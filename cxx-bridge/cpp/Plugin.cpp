// What happens when a host loads myAnalysis.so.

#include "Compat.h"
#include "Passes.h"
#include "Text.h"

#include MYANALYSIS_PLUGIN_HEADER

namespace {

/// This runs as the library loads, before any of LLVM's classes is touched.
const struct Loaded {
  Loaded() noexcept {
    myanalysis::bridge::require_host_major(LLVM_VERSION_STRING);
    myanalysis::registerFlags();
    myanalysis::registerLegacyPass();
  }
} AtLoad;

} // namespace

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, myanalysis::PassName, MYANALYSIS_VERSION,
          myanalysis::registerPasses};
}
