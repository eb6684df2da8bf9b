// What happens when a host loads myAnalysis.so.

#include "Plugin.h"

#include "Compat.h"
#include "Registration.h"
#include "myAnalysis/Directives.h"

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
    if (myanalysis::registerPragma)
      myanalysis::registerPragma();
  }

  /// The first copy owns the flags, so it does the work.
  bool IsSecondCopy;
} AtLoad;

} // namespace

void myanalysis::registerPlugin(llvm::PassBuilder &PB) {
  auto Parse = parserOf<llvm::PassBuilder>;
  if (!AtLoad.IsSecondCopy) {
    placeLoopTransforms(PB);
    registerPasses(PB, Parse);
  } else if (llvm::registerMyAnalysisCallbacks) {
    llvm::registerMyAnalysisCallbacks(PB, Parse);
  }
}

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, myanalysis::PassName,
          LLVMGetMyAnalysisVersion(), myanalysis::registerPlugin};
}
