//===- myAnalysis/PipelineParser.h ------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// In LLVM's tree the library of PassBuilder depends on ours, so we cannot call
// its parser by name. Whoever registers the pass hands it to us.
//
//===----------------------------------------------------------------------===//

#ifndef MYANALYSIS_PIPELINEPARSER_H
#define MYANALYSIS_PIPELINEPARSER_H

#include "llvm/Analysis/CGSCCPassManager.h"
#include "llvm/Analysis/LoopAnalysisManager.h"
#include "llvm/IR/PassManager.h"
#include "llvm/Support/Error.h"

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace myanalysis {

struct AnalysisManagers {
  llvm::LoopAnalysisManager Loops;
  llvm::FunctionAnalysisManager Functions;
  llvm::CGSCCAnalysisManager Components;
  llvm::ModuleAnalysisManager Modules;
};

struct PipelineParser {
  llvm::Error operator()(llvm::PassBuilder &PB, llvm::ModulePassManager &MPM,
                         llvm::StringRef Pipeline) const {
    return Parse(PB, MPM, Pipeline);
  }

  llvm::Error (*Parse)(llvm::PassBuilder &, llvm::ModulePassManager &,
                       llvm::StringRef);
  /// These use a new builder, which has none of the host's callbacks.
  llvm::Error (*ParseForModule)(llvm::ModulePassManager &, llvm::StringRef);
  llvm::Error (*ParseForFunction)(llvm::FunctionPassManager &, llvm::StringRef);
  void (*RegisterAnalyses)(AnalysisManagers &);
};

/// It cannot be constexpr, as LLVM 14 is C++14.
template <typename Builder>
// NOLINTNEXTLINE(*-throwing-static-initialization): no lambda runs here.
const PipelineParser parserOf = {
    [](llvm::PassBuilder &PB, llvm::ModulePassManager &MPM,
       llvm::StringRef Pipeline) {
      return static_cast<Builder &>(PB).parsePassPipeline(MPM, Pipeline);
    },
    [](llvm::ModulePassManager &MPM, llvm::StringRef Pipeline) {
      return Builder().parsePassPipeline(MPM, Pipeline);
    },
    [](llvm::FunctionPassManager &FPM, llvm::StringRef Pipeline) {
      return Builder().parsePassPipeline(FPM, Pipeline);
    },
    [](AnalysisManagers &All) {
      Builder PB;
      PB.registerLoopAnalyses(All.Loops);
      PB.registerFunctionAnalyses(All.Functions);
      PB.registerCGSCCAnalyses(All.Components);
      PB.registerModuleAnalyses(All.Modules);
      PB.crossRegisterProxies(All.Loops, All.Functions, All.Components,
                              All.Modules);
    }};

} // namespace myanalysis

#endif
