// Tells the inliner's call graph of the functions that we write.

#ifndef MYANALYSIS_CALLGRAPH_H
#define MYANALYSIS_CALLGRAPH_H

#include "Passes.h"

#include "llvm/Analysis/CGSCCPassManager.h"

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace myanalysis {

void registerCallGraphAccess(llvm::PassBuilder &PB);

/// A pass that has made F call new functions must end with this.
void announceNewCallees(llvm::Function &F, llvm::FunctionAnalysisManager &AM);

/// Sends those functions through the passes that their callers are going
/// through.
struct EnqueuePass : SpelledPass<EnqueuePass> {
  static constexpr const char *Name = "myAnalysis-enqueue";

  EnqueuePass() : SpelledPass(Name) {}

  llvm::PreservedAnalyses run(llvm::LazyCallGraph::SCC &C,
                              llvm::CGSCCAnalysisManager &AM,
                              llvm::LazyCallGraph &Graph,
                              llvm::CGSCCUpdateResult &Updates);
};

} // namespace myanalysis

#endif
