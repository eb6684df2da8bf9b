// The pass as a component of a patched LLVM.

#include "Registration.h"

#include "llvm-c/Transforms/MyAnalysis.h"
#include "llvm/Analysis/DependenceOracle.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/InitializePasses.h"
#include "llvm/Transforms/MyAnalysis/MyAnalysis.h"

#if LLVM_VERSION_MAJOR < 15
#include "llvm/Transforms/IPO/PassManagerBuilder.h"
#endif

// Only a patched InitializePasses.h has this, and the lints read a stock one.
namespace llvm {
void initializeMyAnalysis(PassRegistry &);
} // namespace llvm

using namespace llvm;
using namespace myanalysis;

namespace {

/// Some clients ask in the middle of a change, when their dominator tree and
/// their loops are behind the IR. So we work both out afresh.
class Oracle final : public DependenceOracle {
public:
  explicit Oracle(const Context &Client)
      : DT(Client.F), LI(DT), Answers({Client.F, DT, LI, Client.SE, Client.AA,
                                       /*Optimised=*/true, &Client.LI},
                                      bridge::flag_options()->budget()) {}

  std::unique_ptr<Dependence> depends(Instruction *Src,
                                      Instruction *Dst) override {
    return Answers.depends(Src, Dst);
  }

  static std::unique_ptr<DependenceOracle> create(const Context &Client) {
    if (!bridge::flag_options()->answers_for_llvm())
      return nullptr;
    return std::make_unique<Oracle>(Client);
  }

private:
  DominatorTree DT;
  LoopInfo LI;
  Result Answers;
};

/// Every tool that has a PassBuilder links this file.
const struct Started {
  Started() noexcept {
    registerFlags();
    DependenceOracle::install(Oracle::create);
  }
} AtStart;

} // namespace

void llvm::initializeMyAnalysis(PassRegistry &Registry) {
  initializeMyAnalysisLegacyPassPass(Registry);
}

FunctionPass *llvm::createMyAnalysisLegacyPass() {
  return createLegacyPass(VerdictPass(bridge::flag_options(), PassName));
}

void LLVMAddMyAnalysisPass(LLVMPassManagerRef PM) {
  unwrap(PM)->add(createMyAnalysisLegacyPass());
}

Expected<FunctionPassManager> llvm::parseMyAnalysisPass(StringRef Parameters) {
  rust::Box<bridge::Options> Options = bridge::flag_options();
  std::string Error(Options->set_parameters(toBytes(Parameters)));
  if (!Error.empty())
    return make_error<StringError>("myAnalysis: error: " + Error,
                                   inconvertibleErrorCode());
  FunctionPassManager FPM;
  FPM.addPass(VerdictPass(std::move(Options),
                          Parameters.empty()
                              ? PassName
                              : ("myAnalysis<" + Parameters + ">").str()));
  return FPM;
}

void llvm::registerMyAnalysisCallbacks(PassBuilder &PB, PipelineParser Parse) {
  registerPasses(PB, Parse);
}

#if LLVM_VERSION_MAJOR < 15
void llvm::addMyAnalysisAfterFullLTO(PassBuilder &PB, ModulePassManager &MPM,
                                     unsigned Level, PipelineParser Parse) {
  addLastPasses(PB, Parse, MPM, Level, VerdictPass::newNotes());
}

void llvm::addMyAnalysisExtensions(PassManagerBuilder &Builder) {
  unsigned Level = Builder.OptLevel;
  rust::Box<bridge::Options> Options = bridge::flag_options();
  if (!Options->then().empty() || Options->embeds_bitcode())
    errs() << "myAnalysis: warning: 'then' and 'embed' need the new pass "
              "manager\n";
  if (!Options->runs_at(Level))
    return;
  VerdictPass::SharedNotes Notes = VerdictPass::newNotes();
  Builder.addExtension(PassManagerBuilder::EP_VectorizerStart,
                       [Notes](auto &, legacy::PassManagerBase &PM) {
                         PM.add(createLegacyPass(SourceLoopsPass(Notes)));
                       });
  for (auto Last : {PassManagerBuilder::EP_OptimizerLast,
                    PassManagerBuilder::EP_EnabledOnOptLevel0,
                    PassManagerBuilder::EP_FullLinkTimeOptimizationLast})
    Builder.addExtension(Last, [=](auto &, legacy::PassManagerBase &PM) {
      PM.add(createLegacyPass(VerdictPass::endOfPipeline(Level > 0, Notes)));
    });
}
#endif
