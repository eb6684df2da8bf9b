// The passes that carry out #pragma xTool.

#ifndef MYANALYSIS_DIRECTIVEPASSES_H
#define MYANALYSIS_DIRECTIVEPASSES_H

#include "Passes.h"
#include "myAnalysis/Directives.h"

namespace myanalysis {

/// Turns the pragma's markers into metadata, before any pass is misled by them.
class MarkersPass : public SpelledPass<MarkersPass> {
public:
  static constexpr const char *Name = "myAnalysis-markers";
  static constexpr const char *O0Name = "myAnalysis-markers-O0";

  explicit MarkersPass(bool Optimised)
      : SpelledPass(Optimised ? Name : O0Name), Optimised(Optimised) {}

  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
  static bool isRequired() { return true; }

private:
  bool Optimised;
};

/// Applies or refuses each directive in a function's loop metadata.
struct TransformPass : SpelledPass<TransformPass> {
  static constexpr const char *Name = "myAnalysis-transform";

  TransformPass() : SpelledPass(Name) {}

  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &AM);
};

/// Plans and applies directives for the nests that have none.
struct OptimizePass : SpelledPass<OptimizePass> {
  static constexpr const char *Name = "myAnalysis-optimize";

  OptimizePass() : SpelledPass(Name) {}

  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &AM);
};

/// Runs after all inlining, and puts the function of each nest where its caller
/// has ended up.
struct OutlinePass : SpelledPass<OutlinePass> {
  static constexpr const char *Name = "myAnalysis-outline";

  OutlinePass() : SpelledPass(Name) {}

  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
};

/// Warns of the directives that TransformPass never saw.
struct LostDirectivesPass : SpelledPass<LostDirectivesPass> {
  static constexpr const char *Name = "myAnalysis-lost";

  LostDirectivesPass() : SpelledPass(Name) {}

  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

void registerDirectiveNames(llvm::PassBuilder &PB);

} // namespace myanalysis

#endif
