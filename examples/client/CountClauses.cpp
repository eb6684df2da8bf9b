// A vendor's pass that reads its own clauses of #pragma xTool.
//
//   c++ -shared -fPIC $(llvm-config --cxxflags) CountClauses.cpp -o count.so
//   clang -O2 -fplugin=myAnalysis.so -fpass-plugin=myAnalysis.so
//     -fpass-plugin=count.so -mllvm -myanalysis-clauses=someClause -c file.c

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

#include <map>

using namespace llvm;

namespace {

struct CountClauses : PassInfoMixin<CountClauses> {
  struct Count {
    unsigned Stores = 0;
    unsigned Loops = 0;
  };

  PreservedAnalyses run(Function &F, FunctionAnalysisManager &AM) {
    std::map<std::string, Count> Counts;
    // Lists hold other nodes too. A clause is !{"xTool.clause", name, text}.
    auto CountIn = [&](const MDNode *List, unsigned Count::*Field) {
      for (unsigned At = 0; List && At < List->getNumOperands(); ++At) {
        const auto *Node = dyn_cast<MDTuple>(List->getOperand(At));
        auto Text = [&](unsigned Part) {
          const auto *String = dyn_cast<MDString>(Node->getOperand(Part));
          return String ? String->getString().str() : "";
        };
        if (Node && Node->getNumOperands() == 3 && Text(0) == "xTool.clause")
          ++(Counts[Text(1) + "(" + Text(2) + ")"].*Field);
      }
    };
    for (const Instruction &I : instructions(F))
      if (isa<StoreInst>(I))
        CountIn(I.getMetadata("xTool.clauses"), &Count::Stores);
    for (const Loop *L : AM.getResult<LoopAnalysis>(F).getLoopsInPreorder())
      CountIn(L->getLoopID(), &Count::Loops);
    for (const auto &Entry : Counts)
      outs() << F.getName() << ": " << Entry.first << " holds "
             << Entry.second.Stores << " stores and " << Entry.second.Loops
             << " loops\n";
    return PreservedAnalyses::all();
  }
};

} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "CountClauses", "1", [](PassBuilder &PB) {
            // Variables are in registers here, and little else has changed.
            PB.registerPipelineEarlySimplificationEPCallback(
                [](ModulePassManager &MPM, auto...) {
                  MPM.addPass(
                      createModuleToFunctionPassAdaptor(CountClauses()));
                });
          }};
}
