// How a host gets the flags and the passes.

#ifndef MYANALYSIS_REGISTRATION_H
#define MYANALYSIS_REGISTRATION_H

#include "Passes.h"
#include "Text.h"
#include "myAnalysis/PipelineParser.h"

#include "llvm/PassRegistry.h"

// A patched LLVM declares these too.
// NOLINTBEGIN(readability-redundant-declaration)
extern "C" const char *LLVMGetMyAnalysisVersion();

namespace llvm {
class FunctionPass;
/// Makes -myAnalysis known to the legacy pass manager.
void initializeMyAnalysisLegacyPassPass(PassRegistry &);
} // namespace llvm
// NOLINTEND(readability-redundant-declaration)

namespace myanalysis {

llvm::FunctionPass *createLegacyPass(VerdictPass Pass);
llvm::FunctionPass *createLegacyPass(SourceLoopsPass Pass);

/// Makes the -myanalysis-KEY=VALUE flags known.
void registerFlags();
/// Whether some copy of myAnalysis has done so.
bool hostHasFlags();
/// Acts as -myanalysis-enable=on, unless the user gives that flag.
void enableAtEveryLevel();

/// Null if Latest marks this builder already. Keep the mark in a callback, so
/// that it dies with its builder, whose address another may then take.
std::shared_ptr<const llvm::PassBuilder *>
markOnce(const llvm::PassBuilder &PB,
         std::weak_ptr<const llvm::PassBuilder *> &Latest);

/// Teaches a pass builder our names, and places the pass in its pipelines.
/// A second call for the same builder does nothing.
void registerPasses(llvm::PassBuilder &PB, PipelineParser Parse);
/// Ends a pipeline with the pass, if it runs at that -O level, and then with
/// the user's own passes.
void addLastPasses(llvm::PassBuilder &PB, PipelineParser Parse,
                   llvm::ModulePassManager &MPM, unsigned Level,
                   VerdictPass::SharedNotes Notes);

} // namespace myanalysis

#endif
