//===- TimePairs.cpp - Time a dependence analysis -------------------------===//
//
// The passes `time-ours` and `time-llvm` each ask one analysis about every pair
// with a store in each outermost loop. For a function with such pairs they
// print one line:
//
//   <pass> <nanoseconds> <none> <vector> <confused> <function>
//
// Load this plugin after myAnalysis.so. scripts/bench does that.
//
//===----------------------------------------------------------------------===//

#include "myAnalysis/Analysis.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/DependenceAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include <ctime>

using namespace llvm;

namespace {

/// The loads and stores of an outermost loop, in the function's order.
struct Nest {
  SmallVector<Instruction *, 0> Accesses;
  SmallVector<Instruction *, 0> Stores;
};

struct Answers {
  uint64_t None = 0;
  uint64_t Vector = 0;
  uint64_t Confused = 0;
};

} // namespace

static MapVector<Loop *, Nest> findNests(Function &F, LoopInfo &LI) {
  MapVector<Loop *, Nest> Nests;
  for (Instruction &I : instructions(F)) {
    Loop *L = LI.getLoopFor(I.getParent());
    if (!L || !isa<LoadInst, StoreInst>(I))
      continue;
    Nest &N = Nests[L->getOutermostLoop()];
    N.Accesses.push_back(&I);
    if (isa<StoreInst>(I))
      N.Stores.push_back(&I);
  }
  Nests.remove_if([](auto &Entry) { return Entry.second.Stores.empty(); });
  return Nests;
}

template <typename Result>
static void askAll(Result &R, const Nest &N, Answers &A) {
  // What remains from Src on. A load meets only the stores, so that no time
  // goes on skipping pairs of loads.
  ArrayRef<Instruction *> Accesses = N.Accesses;
  ArrayRef<Instruction *> Stores = N.Stores;
  for (Instruction *Src : N.Accesses) {
    const bool IsStore = isa<StoreInst>(Src);
    for (Instruction *Dst : IsStore ? Accesses : Stores) {
      const std::unique_ptr<Dependence> D = R.depends(Src, Dst);
      if (!D)
        ++A.None;
      else if (D->isConfused())
        ++A.Confused;
      else
        ++A.Vector;
    }
    Accesses = Accesses.drop_front();
    if (IsStore)
      Stores = Stores.drop_front();
  }
}

/// Forgets what the other side computed, and provides what both need.
static void startAfresh(Function &F, FunctionAnalysisManager &AM) {
  AM.invalidate(F, PreservedAnalyses::none());
  AM.getResult<DominatorTreeAnalysis>(F);
  AM.getResult<LoopAnalysis>(F);
  AM.getResult<AAManager>(F);
  AM.getResult<ScalarEvolutionAnalysis>(F);
  // This scan is lazy and outlives invalidation: the first side would pay.
  (void)AM.getResult<AssumptionAnalysis>(F).assumptions();
}

/// This thread's processor time, which leaves out waiting for a busy machine.
static int64_t nanoseconds() {
  timespec Now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &Now);
  return (int64_t{Now.tv_sec} * 1000000000) + Now.tv_nsec;
}

namespace {

template <typename Analysis>
struct TimePairs : PassInfoMixin<TimePairs<Analysis>> {
  explicit TimePairs(StringRef Label) : Label(Label) {}

  PreservedAnalyses run(Function &F, FunctionAnalysisManager &AM) {
    startAfresh(F, AM);
    const auto Nests = findNests(F, AM.getResult<LoopAnalysis>(F));
    if (Nests.empty())
      return PreservedAnalyses::all();
    PreservedAnalyses AllButOne = PreservedAnalyses::all();
    AllButOne.abandon<Analysis>();

    Answers A;
    const int64_t Start = nanoseconds();
    auto &Result = AM.getResult<Analysis>(F);
    for (const auto &Entry : Nests)
      askAll(Result, Entry.second, A);
    AM.invalidate(F, AllButOne);
    const int64_t Time = nanoseconds() - Start;

    outs() << Label << ' ' << Time << ' ' << A.None << ' ' << A.Vector << ' '
           << A.Confused << ' ' << F.getName() << '\n';
    return PreservedAnalyses::all();
  }

  std::string Label;
};

} // namespace

static bool parsePass(StringRef Name, FunctionPassManager &PM,
                      ArrayRef<PassBuilder::PipelineElement> /*Inner*/) {
  if (Name == "time-ours")
    PM.addPass(TimePairs<myanalysis::Analysis>(Name));
  else if (Name == "time-llvm")
    PM.addPass(TimePairs<DependenceAnalysis>(Name));
  else
    return false;
  return true;
}

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "TimePairs", "1", [](PassBuilder &PB) {
            PB.registerPipelineParsingCallback(parsePass);
          }};
}
