//===- myAnalysis/Analysis.h - Exact loop dependences -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//   auto &Dependences = AM.getResult<myanalysis::Analysis>(F);
//   if (std::unique_ptr<llvm::Dependence> D = Dependences.depends(Src, Dst))
//     D->dump(llvm::errs());
//
//===----------------------------------------------------------------------===//

#ifndef MYANALYSIS_ANALYSIS_H
#define MYANALYSIS_ANALYSIS_H

#include "llvm/Analysis/DependenceAnalysis.h"
#include "llvm/IR/PassManager.h"

#include <cstdint>
#include <memory>

namespace myanalysis {

struct Inputs;

/// The dependences of one function. Work is done at the first question.
class Result {
public:
  Result(const Inputs &In, uint64_t Budget);
  Result(Result &&) noexcept;
  ~Result();

  /// How the instances of any two instructions of the function meet.
  ///
  /// Null means that they never do. A confused result may mean anything. Any
  /// other covers all that can happen: a level's distance is Dst's iteration
  /// number minus Src's, and isLoopIndependent() says whether the two meet
  /// within one iteration.
  std::unique_ptr<llvm::Dependence> depends(llvm::Instruction *Src,
                                            llvm::Instruction *Dst);

  /// Drops all that is known of the function. A pass that changes the IR and
  /// then asks again calls this in between, with the dominator tree, LoopInfo
  /// and ScalarEvolution up to date.
  void forget();

  bool invalidate(llvm::Function &F, const llvm::PreservedAnalyses &PA,
                  llvm::FunctionAnalysisManager::Invalidator &Inv);

private:
  struct State;
  std::unique_ptr<State> Self;
};

class Analysis : public llvm::AnalysisInfoMixin<Analysis> {
public:
  using Result = myanalysis::Result;
  Result run(llvm::Function &F, llvm::FunctionAnalysisManager &AM);

private:
  friend llvm::AnalysisInfoMixin<Analysis>;
  static llvm::AnalysisKey Key;
};

} // namespace myanalysis

#endif
