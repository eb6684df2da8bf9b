// A pass in a plugin of its own that asks myAnalysis which stores a loop
// carries a dependence from. Build it and run it after myAnalysis.so:
//
//   c++ -shared -fPIC $(llvm-config-22 --cxxflags) -Ibuild/22/include \
//       examples/client/CarriedStores.cpp -o CarriedStores.so
//   opt-22 -load-pass-plugin build/22/lib/myAnalysis.so \
//       -load-pass-plugin ./CarriedStores.so -passes=carried-stores \
//       -disable-output input.ll

#include "myAnalysis/Analysis.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

#include <mutex>

using namespace llvm;

namespace {

/// The outermost loop that may carry a dependence, or 0.
unsigned carryingLevel(const Dependence &D) {
  for (unsigned Level = 1; Level <= D.getLevels(); ++Level)
    if (D.getDirection(Level) != Dependence::DVEntry::EQ)
      return Level;
  return 0;
}

struct CarriedStores : PassInfoMixin<CarriedStores> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &AM) {
    auto &Dependences = AM.getResult<myanalysis::Analysis>(F);
    for (Instruction &Src : instructions(F))
      for (Instruction &Dst : instructions(F))
        if (isa<StoreInst>(Src))
          if (std::unique_ptr<Dependence> D = Dependences.depends(&Src, &Dst))
            describe(*D);
    return PreservedAnalyses::all();
  }

  static void describe(const Dependence &D) {
    if (!D.isConfused() && !carryingLevel(D))
      return;
    // A ThinLTO link runs passes in several threads.
    static std::mutex Output;
    std::lock_guard<std::mutex> Lock(Output);
    outs() << D.getSrc()->getFunction()->getName() << ": store and "
           << D.getDst()->getOpcodeName() << ": ";
    D.dump(outs());
  }
};

bool addPass(StringRef Name, FunctionPassManager &FPM,
             ArrayRef<PassBuilder::PipelineElement> /*Inner*/) {
  if (Name == "carried-stores")
    FPM.addPass(CarriedStores());
  return Name == "carried-stores";
}

} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "CarriedStores", "1",
          [](PassBuilder &PB) { PB.registerPipelineParsingCallback(addPass); }};
}
