//===- DependenceOracle.h - Other answers for DependenceInfo ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Lets a library above LLVMAnalysis answer DependenceInfo::depends.
//
// LLVM gives no notice when IR changes, so an oracle lives for one question
// only. That is always right, but reads the function each time. A client with
// many questions shares one oracle among them:
//
//   DependenceBatch Batch(DI);
//   for (...)
//     DI.depends(Src, Dst, true);
//
//===----------------------------------------------------------------------===//

#ifndef LLVM_ANALYSIS_DEPENDENCEORACLE_H
#define LLVM_ANALYSIS_DEPENDENCEORACLE_H

#include <memory>

namespace llvm {

class AAResults;
class Dependence;
class DependenceInfo;
class Function;
class Instruction;
class LoopInfo;
class ScalarEvolution;

/// Answers questions about one function, which does not change meanwhile.
class DependenceOracle {
public:
  /// What a DependenceInfo was made from.
  struct Context {
    Function &F;
    AAResults &AA;
    ScalarEvolution &SE;
    LoopInfo &LI;
  };

  /// Returns null to leave the answers to LLVM's own tests.
  using Factory = std::unique_ptr<DependenceOracle> (*)(const Context &);

  /// Call this before any thread asks a question.
  static void install(Factory Create);

  /// Gives DI the oracle's answer. Returns false if there is no oracle.
  static bool ask(const DependenceInfo &DI, const Context &Client,
                  Instruction *Src, Instruction *Dst,
                  bool PossiblyLoopIndependent,
                  std::unique_ptr<Dependence> &Answer);

  virtual ~DependenceOracle();
  virtual std::unique_ptr<Dependence> depends(Instruction *Src,
                                              Instruction *Dst) = 0;
};

/// A promise that DI's function does not change while this object lives.
class DependenceBatch {
public:
  explicit DependenceBatch(const DependenceInfo &DI);
  DependenceBatch(const DependenceBatch &) = delete;
  DependenceBatch &operator=(const DependenceBatch &) = delete;
  ~DependenceBatch();

private:
  friend DependenceOracle;

  const DependenceInfo &DI;
  DependenceBatch *Enclosing;
  std::unique_ptr<DependenceOracle> Oracle;
};

} // namespace llvm

#endif
