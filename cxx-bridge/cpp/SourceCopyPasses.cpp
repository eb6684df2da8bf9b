// What the copy has in place of LLVM's inliner and loop passes.

#include "SourceCopy.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/LoopIterator.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace myanalysis {
namespace {

/// Inlining stops when the function has this many instructions for each that
/// the optimiser left, and some more: it may have found a call to be dead.
constexpr size_t MostGrowth = 16, SpareInstructions = 20000;
/// The alias queries for one function.
constexpr size_t MostQueries = 2000000;

StringRef symbolOf(const DISubprogram &Subprogram) {
  StringRef Symbol = Subprogram.getLinkageName();
  return Symbol.empty() ? Subprogram.getName() : Symbol;
}

/// The functions that F calls, and holds no inlined code of.
StringSet<> onlyCalled(const Function &F) {
  StringSet<> Called;
  SmallPtrSet<const DISubprogram *, 16> Inlined;
  for (const Instruction &I : instructions(F)) {
    if (const auto *Call = dyn_cast<CallBase>(&I))
      Called.insert(Call->getCalledOperand()->getName());
    for (const DILocation *At = I.getDebugLoc(); At && At->getInlinedAt();
         At = At->getInlinedAt())
      Inlined.insert(At->getScope()->getSubprogram());
  }
  for (const DISubprogram *Subprogram : Inlined)
    Called.erase(symbolOf(*Subprogram));
  return Called;
}

/// Answers whether a loop may change what an instruction reads.
class Clobbers {
public:
  explicit Clobbers(AAResults &AA) : AA(AA) {}

  bool mayChange(const Loop &L, const Instruction &Reader) {
    auto [Entry, IsNew] = Writers.try_emplace(&L);
    if (IsNew)
      for (const BasicBlock *BB : L.blocks())
        for (const Instruction &I : *BB)
          if (I.mayWriteToMemory())
            Entry->second.push_back(&I);
    const auto *Load = dyn_cast<LoadInst>(&Reader);
    return any_of(Entry->second, [&](const Instruction *Writer) {
      return !Load || ++Queries > MostQueries ||
             isModSet(AA.getModRefInfo(Writer, MemoryLocation::get(Load)));
    });
  }

private:
  AAResults &AA;
  DenseMap<const Loop *, SmallVector<const Instruction *, 8>> Writers;
  size_t Queries = 0;
};

bool isMovable(const Instruction &I) {
  return !I.mayHaveSideEffects() && !I.isTerminator() && !I.isEHPad() &&
         !I.getType()->isVoidTy() && !I.getType()->isTokenTy() &&
         !isa<PHINode, AllocaInst>(I);
}

} // namespace

bool repeatInlining(Function &Restored, const Function &Optimised) {
  StringSet<> Called = onlyCalled(Optimised);
  std::vector<CallBase *> Calls;
  for (Instruction &I : instructions(Restored))
    if (auto *Call = dyn_cast<CallBase>(&I))
      Calls.push_back(Call);
  size_t Size = Restored.getInstructionCount();
  size_t Most =
      MostGrowth * Optimised.getInstructionCount() + SpareInstructions;
  bool Changed = false;
  for (size_t Next = 0; Next < Calls.size() && Size < Most; ++Next) {
    CallBase &Call = *Calls[Next];
    Function *Callee = Call.getCalledFunction();
    if (!Callee || Callee->isDeclaration() || Callee->isInterposable() ||
        Call.isNoInline() || Called.contains(Callee->getName()) ||
        !isInlineViable(*Callee).isSuccess())
      continue;
    InlineFunctionInfo Inlined;
    if (!InlineFunction(Call, Inlined).isSuccess())
      continue;
    Size += Callee->getInstructionCount();
    append_range(Calls, Inlined.InlinedCallSites);
    Changed = true;
  }
  return Changed;
}

void mergeLatches(Function &F, FunctionAnalysisManager &AM) {
  for (Loop *L : AM.getResult<LoopAnalysis>(F).getLoopsInPreorder()) {
    SmallVector<BasicBlock *, 4> Latches;
    L->getLoopLatches(Latches);
    // It is null unless all the latches are of one loop of the source.
    MDNode *Properties = L->getLoopID();
    if (Latches.size() < 2 || !Properties || L->getHeader()->isEHPad() ||
        !all_of(Latches, [](BasicBlock *BB) {
          return isa<BranchInst>(BB->getTerminator());
        }))
      continue;
    BasicBlock *Merged = SplitBlockPredecessors(
        L->getHeader(), Latches, "", static_cast<DomTreeUpdater *>(nullptr));
    for (BasicBlock *BB : Latches)
      BB->getTerminator()->setMetadata(LLVMContext::MD_loop, nullptr);
    Merged->getTerminator()->setMetadata(LLVMContext::MD_loop, Properties);
  }
  AM.invalidate(F, PreservedAnalyses::none());
}

void hoistInvariants(Function &F, FunctionAnalysisManager &AM) {
  LoopInfo &LI = AM.getResult<LoopAnalysis>(F);
  DominatorTree &DT = AM.getResult<DominatorTreeAnalysis>(F);
  Clobbers Stores(AM.getResult<AAManager>(F));
  auto Loops = LI.getLoopsInPreorder();
  for (Loop *L : reverse(Loops)) {
    BasicBlock *Preheader = L->getLoopPreheader(), *Latch = L->getLoopLatch();
    if (!Preheader || !Latch)
      continue;
    const Loop *Outermost = L;
    while (Outermost->getParentLoop())
      Outermost = Outermost->getParentLoop();
    LoopBlocksRPO Blocks(L);
    Blocks.perform(&LI);
    for (BasicBlock *BB : Blocks) {
      // Without its guard, a load could seem to meet an outer loop's store.
      const Loop &Around = DT.dominates(BB, Latch) ? *L : *Outermost;
      for (Instruction &I : make_early_inc_range(*BB))
        if (isMovable(I) && L->hasLoopInvariantOperands(&I) &&
            !(I.mayReadFromMemory() && Stores.mayChange(Around, I))) {
          I.removeFromParent();
          IRBuilder<> Builder(Preheader->getTerminator());
          Builder.SetCurrentDebugLocation(I.getDebugLoc());
          Builder.Insert(&I, I.getName().str());
        }
    }
  }
  AM.invalidate(F, PreservedAnalyses::none());
}

} // namespace myanalysis
