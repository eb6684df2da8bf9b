//===- DependenceOracle.cpp - Other answers for DependenceInfo ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "llvm/Analysis/DependenceOracle.h"
#include "llvm/Analysis/DependenceAnalysis.h"
#include "llvm/Support/Compiler.h"

using namespace llvm;

static DependenceOracle::Factory CreateOracle = nullptr;

// Kept here, as a new member would change the layout of DependenceInfo.
static LLVM_THREAD_LOCAL DependenceBatch *InnermostBatch = nullptr;

DependenceBatch::DependenceBatch(const DependenceInfo &DI)
    : DI(DI), Enclosing(InnermostBatch) {
  InnermostBatch = this;
}

DependenceBatch::~DependenceBatch() {
  assert(InnermostBatch == this && "Batches must nest");
  InnermostBatch = Enclosing;
}

DependenceOracle::~DependenceOracle() = default;

void DependenceOracle::install(Factory Create) { CreateOracle = Create; }

static bool isCarried(const Dependence &D) {
  for (unsigned Level = 1; Level <= D.getLevels(); ++Level)
    if (D.getDirection(Level) != Dependence::DVEntry::EQ)
      return true;
  return D.isConfused();
}

bool DependenceOracle::ask(const DependenceInfo &DI, const Context &Client,
                           Instruction *Src, Instruction *Dst,
                           bool PossiblyLoopIndependent,
                           std::unique_ptr<Dependence> &Answer) {
  if (!CreateOracle)
    return false;
  DependenceBatch Alone(DI);
  DependenceBatch *Longest = &Alone;
  for (DependenceBatch *Batch = &Alone; Batch; Batch = Batch->Enclosing)
    if (&Batch->DI == &DI)
      Longest = Batch;
  if (!Longest->Oracle)
    Longest->Oracle = CreateOracle(Client);
  if (!Longest->Oracle)
    return false;
  Answer = Longest->Oracle->depends(Src, Dst);
  if (Answer && !PossiblyLoopIndependent && !isCarried(*Answer))
    Answer.reset();
  return true;
}
