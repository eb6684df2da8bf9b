// Moves the optimiser's loops into functions of their own.

#include "DirectivePasses.h"

#include "Loops.h"

#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/CodeExtractor.h"

using namespace llvm;

namespace myanalysis {
namespace {

/// The latch of a loop that runs only for large sizes.
bool isGuarded(const BasicBlock &BB) {
  MDNode *Properties = BB.getTerminator()->getMetadata(LLVMContext::MD_loop);
  return findOptionMDForLoopID(Properties, "xTool.guarded");
}

/// It holds none of the author's loops or calls.
bool isOurs(const BasicBlock *BB, const LoopInfo &LI, const Loop *Around) {
  const Loop *L = LI.getLoopFor(BB);
  return (L == Around ||
          (L &&
           any_of(L->blocks(), [](auto *Own) { return isGuarded(*Own); }) &&
           (!Around || Around->contains(L)))) &&
         none_of(*BB, [](const Instruction &I) {
           return isa<CallBase>(I) && !isa<IntrinsicInst>(I);
         });
}

/// The most that one block dominates, around a loop, and that is all ours.
SmallVector<BasicBlock *> regionOf(const Loop &L, const LoopInfo &LI,
                                   const DominatorTree &DT) {
  SmallVector<BasicBlock *> Region, Larger;
  for (DomTreeNode *Top = DT.getNode(L.getHeader())->getIDom(); Top->getIDom();
       Top = Top->getIDom()) {
    DT.getDescendants(Top->getBlock(), Larger);
    if (!all_of(Larger,
                [&](auto *BB) { return isOurs(BB, LI, L.getParentLoop()); }))
      break;
    if (LI.getLoopFor(Top->getBlock()) == L.getParentLoop())
      Region = Larger;
  }
  return Region;
}

bool outlineOne(Function &F, SmallPtrSetImpl<BasicBlock *> &Tried) {
  DominatorTree DT(F);
  LoopInfo LI(DT);
  for (const Loop *L : LI.getLoopsInPreorder()) {
    const Loop *Around = L->getParentLoop();
    auto IsGuarded = [](const Loop *Own) {
      return Own && findOptionMDForLoopID(propertiesOf(*Own), "xTool.guarded");
    };
    if (!IsGuarded(L) || IsGuarded(Around) ||
        !Tried.insert(L->getHeader()).second)
      continue;
    SmallVector<BasicBlock *> Region = regionOf(*L, LI, DT);
    if (Region.empty())
      continue;
    CodeExtractor Extractor(Region, &DT, /*AggregateArgs=*/false, nullptr,
                            nullptr, nullptr, /*AllowVarArgs=*/false,
                            /*AllowAlloca=*/true);
    if (Function *Own =
            Extractor.extractCodeRegion(CodeExtractorAnalysisCache(F))) {
      Own->setName(F.getName() + ".nest");
      Own->removeFnAttr(Attribute::AlwaysInline);
      Own->addFnAttr(Attribute::NoInline);
      Own->addFnAttr("xTool.outlined");
      return true;
    }
  }
  return false;
}

} // namespace

PreservedAnalyses OutlinePass::run(Module &M, ModuleAnalysisManager &) {
  bool Changed = false;
  for (Function &F : M)
    if (!F.hasFnAttribute("xTool.outlined") && any_of(F, isGuarded))
      for (SmallPtrSet<BasicBlock *, 8> Tried; outlineOne(F, Tried);)
        Changed = true;
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

} // namespace myanalysis
