// A loop's metadata.

#ifndef MYANALYSIS_LOOPS_H
#define MYANALYSIS_LOOPS_H

#include "llvm/Analysis/LoopInfo.h"

namespace myanalysis {

/// It belongs on the latch, but unrolling can leave it on an earlier branch.
inline llvm::MDNode *propertiesOf(const llvm::Loop &L) {
  if (llvm::MDNode *Own = L.getLoopID(); Own || !L.isInnermost())
    return Own;
  for (const llvm::BasicBlock *BB : L.blocks())
    if (auto *Found =
            BB->getTerminator()->getMetadata(llvm::LLVMContext::MD_loop))
      return Found;
  return nullptr;
}

} // namespace myanalysis

#endif
