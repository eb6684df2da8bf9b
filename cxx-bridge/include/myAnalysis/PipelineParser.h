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

#include "llvm/IR/PassManager.h"
#include "llvm/Support/Error.h"

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace myanalysis {

using PipelineParser = llvm::Error (*)(llvm::PassBuilder &,
                                       llvm::ModulePassManager &,
                                       llvm::StringRef);

template <typename Builder>
llvm::Error parserOf(Builder &PB, llvm::ModulePassManager &MPM,
                     llvm::StringRef Pipeline) {
  return PB.parsePassPipeline(MPM, Pipeline);
}

} // namespace myanalysis

#endif
