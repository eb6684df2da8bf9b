//===- MyAnalysis.h - Exact loop dependence analysis ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// How a tool runs myAnalysis. A pass that wants its answers asks DependenceInfo
// or myanalysis::Analysis.
//
//===----------------------------------------------------------------------===//

#ifndef LLVM_TRANSFORMS_MYANALYSIS_MYANALYSIS_H
#define LLVM_TRANSFORMS_MYANALYSIS_MYANALYSIS_H

#include "myAnalysis/Analysis.h"
#include "myAnalysis/PipelineParser.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/IR/PassManager.h"
#include "llvm/Support/Error.h"

namespace llvm {

class FunctionPass;

/// Places the pass in the -O pipelines that PB builds: at -O3, unless
/// -myanalysis-enable says otherwise. A second call does nothing.
void registerMyAnalysisCallbacks(PassBuilder &PB,
                                 myanalysis::PipelineParser Parse);
template <typename Builder> void registerMyAnalysisCallbacks(Builder &PB) {
  registerMyAnalysisCallbacks(PB, myanalysis::parserOf<Builder>);
}

/// The pass that prints a verdict on each loop, given "KEY=VALUE;KEY=VALUE".
Expected<FunctionPassManager> parseMyAnalysisPass(StringRef Parameters);

/// The same pass for the legacy pass manager.
FunctionPass *createMyAnalysisLegacyPass();

#if LLVM_VERSION_MAJOR < 15
class PassManagerBuilder;

/// As registerMyAnalysisCallbacks, for the legacy pipelines. Set the builder's
/// OptLevel first.
void addMyAnalysisExtensions(PassManagerBuilder &Builder);

/// The full LTO pipeline has no extension point at its end.
void addMyAnalysisAfterFullLTO(PassBuilder &PB, ModulePassManager &MPM,
                               unsigned Level,
                               myanalysis::PipelineParser Parse);
#endif

} // namespace llvm

#endif
