// What happens when a host loads myAnalysis.so.

#include "Compat.h"
#include "Registration.h"

#include "llvm/Passes/PassBuilder.h"
#include MYANALYSIS_PLUGIN_HEADER

namespace llvm {
/// Null unless the host has the pass built in.
[[gnu::weak]] void
registerMyAnalysisCallbacks(PassBuilder &PB, myanalysis::PipelineParser Parse);
} // namespace llvm

namespace {

/// This runs as the library loads, before any of LLVM's classes is touched.
const struct Loaded {
  Loaded() noexcept {
    myanalysis::bridge::require_host_major(LLVM_VERSION_STRING);
    IsSecondCopy = myanalysis::hostHasFlags();
    if (!IsSecondCopy) {
      myanalysis::registerFlags();
      llvm::initializeMyAnalysisLegacyPassPass(
          *llvm::PassRegistry::getPassRegistry());
    }
    myanalysis::enableAtEveryLevel();
  }

  /// The first copy owns the flags, so it does the work.
  bool IsSecondCopy;
} AtLoad;

void registerWith(llvm::PassBuilder &PB) {
  auto Parse = myanalysis::parserOf<llvm::PassBuilder>;
  if (!AtLoad.IsSecondCopy)
    myanalysis::registerPasses(PB, Parse);
  else if (llvm::registerMyAnalysisCallbacks)
    llvm::registerMyAnalysisCallbacks(PB, Parse);
}

} // namespace

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, myanalysis::PassName,
          LLVMGetMyAnalysisVersion(), registerWith};
}
