// The verdict pass under both pass managers, and the printer.

#include "Passes.h"

#include "Compat.h"
#include "Text.h"
#include "myAnalysis/Analysis.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Pass.h"
#include "llvm/Remarks/RemarkStreamer.h"

using namespace llvm;

namespace myanalysis {
namespace {

bool showsRemarks(const Function &F) {
  return F.getContext().getDiagHandlerPtr()->isAnalysisRemarkEnabled(PassName);
}

bool hasListener(const Function &F) {
  remarks::RemarkStreamer *Record = F.getContext().getMainRemarkStreamer();
  return showsRemarks(F) || (Record && Record->matchesFilter(PassName));
}

void report(const Inputs &In, const bridge::Options &Options,
            bridge::Notes &Notes, bool Named) {
  if (!In.LI.empty())
    Notes.report(bridge::Host(In),
                 bridge::Reporter(In, Named && !showsRemarks(In.F)), Options);
}

class LegacyPass : public FunctionPass {
public:
  static char ID;
  LegacyPass() : FunctionPass(ID) {}

  void getAnalysisUsage(AnalysisUsage &AU) const override {
    AU.addRequired<DominatorTreeWrapperPass>();
    AU.addRequired<LoopInfoWrapperPass>();
    AU.addRequired<ScalarEvolutionWrapperPass>();
    AU.addRequired<AAResultsWrapperPass>();
    AU.setPreservesAll();
  }

  bool runOnFunction(Function &F) override {
    if (Options->runs_on(F))
      report({F, getAnalysis<DominatorTreeWrapperPass>().getDomTree(),
              getAnalysis<LoopInfoWrapperPass>().getLoopInfo(),
              getAnalysis<ScalarEvolutionWrapperPass>().getSE(),
              getAnalysis<AAResultsWrapperPass>().getAAResults(),
              /*Optimised=*/true},
             *Options, *bridge::new_notes(), /*Named=*/true);
    return false;
  }

private:
  rust::Box<bridge::Options> Options = bridge::flag_options();
};

char LegacyPass::ID = 0;

} // namespace

void registerLegacyPass() {
  static RegisterPass<LegacyPass> Entry(PassName, "Loop dependence verdicts",
                                        /*CFGOnly=*/false,
                                        /*is_analysis=*/true);
}

PreservedAnalyses VerdictPass::run(Function &F, FunctionAnalysisManager &AM) {
  bool Named = Where == Placement::Named;
  if (!(Named || hasListener(F)) || !Options->runs_on(F))
    return PreservedAnalyses::all();
  // Some pipelines have no vectoriser, and then the end comes before it too.
  if (Options->runs_before_vectorizer() && (*Notes)->cover(F))
    return PreservedAnalyses::all();
  Inputs In = inputsOf(F, AM);
  In.Optimised = Where != Placement::Unoptimised;
  report(In, *Options, **Notes, Named);
  return PreservedAnalyses::all();
}

PreservedAnalyses SourceLoopsPass::run(Function &F,
                                       FunctionAnalysisManager &AM) {
  if (!hasListener(F) || !Options->runs_on(F))
    return PreservedAnalyses::all();
  Inputs In = inputsOf(F, AM);
  if (In.LI.empty())
    return PreservedAnalyses::all();
  // What ScalarEvolution has cached can change what later passes do.
  ScalarEvolution Own(F, AM.getResult<TargetLibraryAnalysis>(F),
                      AM.getResult<AssumptionAnalysis>(F), In.DT, In.LI);
  Inputs Private{F, In.DT, In.LI, Own, In.AA, In.Optimised};
  (*Notes)->take(bridge::Host(Private),
                 bridge::Reporter(Private, /*Prints=*/false), *Options,
                 Options->runs_before_vectorizer());
  return PreservedAnalyses::all();
}

PreservedAnalyses PrinterPass::run(Function &F, FunctionAnalysisManager &AM) {
  if (!Options->runs_on(F))
    return PreservedAnalyses::all();
  // Printing an instruction numbers the whole function, so do it once for each.
  std::vector<std::pair<Instruction *, std::string>> Accesses;
  for (Instruction &I : instructions(F))
    if (I.mayReadOrWriteMemory())
      raw_string_ostream(Accesses.emplace_back(&I, "").second) << I;

  Result Dependences(inputsOf(F, AM), Options->budget());
  errs() << MYANALYSIS_PRINTER_TITLE " for function '" << F.getName() << "':\n";
  for (auto Src = Accesses.begin(); Src != Accesses.end(); ++Src) {
    buffer_ostream OS(errs());
    for (const auto &Dst : make_range(Src, Accesses.end())) {
      OS << "Src:" << Src->second << " --> Dst:" << Dst.second
         << "\n  da analyze - ";
      if (auto Found = Dependences.depends(Src->first, Dst.first))
        Found->dump(OS);
      else
        OS << "none!\n";
    }
  }
  return PreservedAnalyses::all();
}

} // namespace myanalysis
