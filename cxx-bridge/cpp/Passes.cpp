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

bool recordsRemarks(const Function &F) {
  remarks::RemarkStreamer *Record = F.getContext().getMainRemarkStreamer();
  return Record && Record->matchesFilter(PassName);
}

void report(const Inputs &In, const bridge::Options &Options, bool Named) {
  if (!In.LI.empty())
    bridge::report(bridge::Host(In),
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
             *Options, /*Named=*/true);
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
  if (!(Named || showsRemarks(F) || recordsRemarks(F)) || !Options->runs_on(F))
    return PreservedAnalyses::all();
  Inputs In = inputsOf(F, AM);
  In.Optimised = Where != Placement::Unoptimised;
  if (Where == Placement::BeforeVectorizer) {
    // What ScalarEvolution has cached can change what later passes do.
    ScalarEvolution Own(F, AM.getResult<TargetLibraryAnalysis>(F),
                        AM.getResult<AssumptionAnalysis>(F), In.DT, In.LI);
    report({F, In.DT, In.LI, Own, In.AA, In.Optimised}, *Options, Named);
  } else {
    report(In, *Options, Named);
  }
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
