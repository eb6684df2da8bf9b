// The pass as a static extension of an unpatched LLVM:
// LLVM_MYANALYSIS_LINK_INTO_TOOLS.

#include "Compat.h"
#include "Registration.h"
#include "myAnalysis/Directives.h"

#include "llvm/Passes/PassBuilder.h"
#include MYANALYSIS_PLUGIN_HEADER

namespace {

const struct Started {
  Started() noexcept {
    myanalysis::registerFlags();
    llvm::initializeMyAnalysisLegacyPassPass(
        *llvm::PassRegistry::getPassRegistry());
  }
} AtStart;

} // namespace

namespace llvm {
void registerMyAnalysisCallbacks(PassBuilder &PB,
                                 myanalysis::PipelineParser Parse) {
  myanalysis::registerPasses(PB, Parse);
}
} // namespace llvm

llvm::PassPluginLibraryInfo getmyAnalysisPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, myanalysis::PassName,
          LLVMGetMyAnalysisVersion(), [](llvm::PassBuilder &PB) {
            myanalysis::placeLoopTransforms(PB);
            myanalysis::registerPasses(PB,
                                       myanalysis::parserOf<llvm::PassBuilder>);
          }};
}
