// The verdict passes and the printer.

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
#include "llvm/Remarks/RemarkStreamer.h"

using namespace llvm;

namespace myanalysis {
namespace {

bool showsRemarks(const Function &F) {
  return F.getContext().getDiagHandlerPtr()->isAnalysisRemarkEnabled(PassName);
}

} // namespace

bool hasListener(const Function &F) {
  remarks::RemarkStreamer *Record = F.getContext().getMainRemarkStreamer();
  return showsRemarks(F) || (Record && Record->matchesFilter(PassName));
}

VerdictPass VerdictPass::endOfPipeline(bool Optimised, SharedNotes Notes) {
  VerdictPass Pass(bridge::flag_options(), Optimised ? LastName : O0Name);
  Pass.Notes = std::move(Notes);
  Pass.Named = false;
  Pass.Optimised = Optimised;
  return Pass;
}

bool VerdictPass::hasWork(const Function &F) const {
  // Some pipelines have no vectoriser, and then the end comes before it too.
  return (Named || hasListener(F)) && Options->runs_on(F) &&
         !(Options->runs_before_vectorizer() && (*Notes)->cover(F));
}

void VerdictPass::judge(Inputs In) {
  In.Optimised = Optimised;
  if (!In.LI.empty())
    (*Notes)->report(bridge::Host(In),
                     bridge::Reporter(In, Named && !showsRemarks(In.F)),
                     *Options);
}

PreservedAnalyses VerdictPass::run(Function &F, FunctionAnalysisManager &AM) {
  if (hasWork(F))
    judge(inputsOf(F, AM));
  return PreservedAnalyses::all();
}

bool SourceLoopsPass::hasWork(const Function &F) const {
  return hasListener(F) && Options->runs_on(F);
}

void SourceLoopsPass::judge(Function &F, DominatorTree &DT, LoopInfo &LI,
                            AAResults &AA, TargetLibraryInfo &TLI,
                            AssumptionCache &AC) {
  if (LI.empty())
    return;
  // What ScalarEvolution has cached can change what later passes do.
  ScalarEvolution Own(F, TLI, AC, DT, LI);
  Inputs In{F, DT, LI, Own, AA};
  (*Notes)->take(bridge::Host(In), bridge::Reporter(In, /*Prints=*/false),
                 *Options, Options->runs_before_vectorizer());
}

PreservedAnalyses SourceLoopsPass::run(Function &F,
                                       FunctionAnalysisManager &AM) {
  if (hasWork(F))
    judge(F, AM.getResult<DominatorTreeAnalysis>(F),
          AM.getResult<LoopAnalysis>(F), AM.getResult<AAManager>(F),
          AM.getResult<TargetLibraryAnalysis>(F),
          AM.getResult<AssumptionAnalysis>(F));
  return PreservedAnalyses::all();
}

PreservedAnalyses SharedStoresPass::run(Function &F,
                                        FunctionAnalysisManager &AM) {
  if (bridge::is_for_lto(F) && F.size() > 1 &&
      !AM.getResult<LoopAnalysis>(F).empty())
    bridge::count_shared_stores(bridge::Host(inputsOf(F, AM)));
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
