// The passes under the legacy pass manager.

#include "Registration.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/InitializePasses.h"
#include "llvm/Pass.h"

using namespace llvm;
using namespace myanalysis;

namespace {

class MyAnalysisLegacyPass : public FunctionPass {
public:
  static char ID;
  explicit MyAnalysisLegacyPass(VerdictPass Pass = {bridge::flag_options(),
                                                    PassName})
      : FunctionPass(ID), Verdicts(std::move(Pass)) {
    initializeMyAnalysisLegacyPassPass(*PassRegistry::getPassRegistry());
  }

  void getAnalysisUsage(AnalysisUsage &AU) const override {
    AU.addRequired<DominatorTreeWrapperPass>();
    AU.addRequired<LoopInfoWrapperPass>();
    AU.addRequired<ScalarEvolutionWrapperPass>();
    AU.addRequired<AAResultsWrapperPass>();
    AU.setPreservesAll();
  }

  bool runOnFunction(Function &F) override {
    if (Verdicts.hasWork(F))
      Verdicts.judge({F, getAnalysis<DominatorTreeWrapperPass>().getDomTree(),
                      getAnalysis<LoopInfoWrapperPass>().getLoopInfo(),
                      getAnalysis<ScalarEvolutionWrapperPass>().getSE(),
                      getAnalysis<AAResultsWrapperPass>().getAAResults()});
    return false;
  }

private:
  VerdictPass Verdicts;
};

class SourceLoopsLegacyPass : public FunctionPass {
public:
  static char ID;
  explicit SourceLoopsLegacyPass(SourceLoopsPass Pass)
      : FunctionPass(ID), Loops(std::move(Pass)) {}

  StringRef getPassName() const override { return "Source loop notes"; }

  void getAnalysisUsage(AnalysisUsage &AU) const override {
    AU.addRequired<DominatorTreeWrapperPass>();
    AU.addRequired<LoopInfoWrapperPass>();
    AU.addRequired<AAResultsWrapperPass>();
    AU.addRequired<TargetLibraryInfoWrapperPass>();
    AU.addRequired<AssumptionCacheTracker>();
    AU.setPreservesAll();
  }

  bool runOnFunction(Function &F) override {
    if (Loops.hasWork(F))
      Loops.judge(F, getAnalysis<DominatorTreeWrapperPass>().getDomTree(),
                  getAnalysis<LoopInfoWrapperPass>().getLoopInfo(),
                  getAnalysis<AAResultsWrapperPass>().getAAResults(),
                  getAnalysis<TargetLibraryInfoWrapperPass>().getTLI(F),
                  getAnalysis<AssumptionCacheTracker>().getAssumptionCache(F));
    return false;
  }

private:
  SourceLoopsPass Loops;
};

char MyAnalysisLegacyPass::ID = 0;
char SourceLoopsLegacyPass::ID = 0;

} // namespace

INITIALIZE_PASS_BEGIN(MyAnalysisLegacyPass, PassName,
                      "myAnalysis: loop dependence verdicts", false, false)
INITIALIZE_PASS_DEPENDENCY(DominatorTreeWrapperPass)
INITIALIZE_PASS_DEPENDENCY(LoopInfoWrapperPass)
INITIALIZE_PASS_DEPENDENCY(ScalarEvolutionWrapperPass)
INITIALIZE_PASS_DEPENDENCY(AAResultsWrapperPass)
INITIALIZE_PASS_END(MyAnalysisLegacyPass, PassName,
                    "myAnalysis: loop dependence verdicts", false, false)

FunctionPass *myanalysis::createLegacyPass(VerdictPass Pass) {
  return new MyAnalysisLegacyPass(std::move(Pass));
}

FunctionPass *myanalysis::createLegacyPass(SourceLoopsPass Pass) {
  return new SourceLoopsLegacyPass(std::move(Pass));
}
