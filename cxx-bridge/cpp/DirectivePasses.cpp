// The passes that carry out #pragma xTool, and their places.

#include "DirectivePasses.h"

#include "CallGraph.h"
#include "Compat.h"
#include "Registration.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/Mem2Reg.h"

using namespace llvm;

namespace myanalysis {

/// Inlining has just left accessors' arguments and results in stack slots.
static void tidy(Function &F, FunctionAnalysisManager &AM) {
  FunctionPassManager Passes;
  Passes.addPass(compat::makeSROA());
  Passes.addPass(EarlyCSEPass());
  Passes.addPass(SimplifyCFGPass());
  Passes.run(F, AM);
  bridge::redirect_impossible_defaults(F);
  AM.invalidate(F, PreservedAnalyses::none());
  AM.invalidate(F, LoopSimplifyPass().run(F, AM));
}

/// New code is as we want it but for its variables, and what the source's
/// arithmetic leaves to fold. Unless it has the user's hints, LLVM's other
/// passes would only take time, so it is optnone until OutlinePass.
static void finish(Function &Nest, FunctionAnalysisManager &AM) {
  FunctionPassManager Passes;
  Passes.addPass(PromotePass());
  Passes.addPass(EarlyCSEPass());
  Passes.addPass(SimplifyCFGPass());
  Passes.run(Nest, AM);
  if (Nest.hasFnAttribute(Attribute::NoImplicitFloat) && !Nest.hasOptSize())
    Nest.addFnAttr(Attribute::OptimizeNone);
}

template <typename Work>
static void rewrite(Function &F, FunctionAnalysisManager &AM, Work Run) {
  tidy(F, AM);
  auto Last = std::prev(F.getParent()->end());
  Inputs In = inputsOf(F, AM);
  In.Library = &AM.getResult<TargetLibraryAnalysis>(F);
  In.Target = &AM.getResult<TargetIRAnalysis>(F);
  Run(bridge::Host(In), bridge::Reporter(In, /*Prints=*/false),
      *bridge::flag_options());
  AM.invalidate(F, PreservedAnalyses::none());
  while (++Last != F.getParent()->end())
    if (bridge::is_nest_function(*Last))
      finish(*Last, AM);
  announceNewCallees(F, AM);
}

/// Faster loops are larger, and a sanitizer should see the program as written.
static bool isToBeLeft(const Function &F) {
  auto Calls = F.getEntryCount();
  for (Attribute::AttrKind Kind :
       {Attribute::Cold, Attribute::SanitizeAddress,
        Attribute::SanitizeHWAddress, Attribute::SanitizeMemory,
        Attribute::SanitizeThread})
    if (F.hasFnAttribute(Kind))
      return true;
  return F.hasOptSize() || (Calls && Calls->getCount() == 0);
}

PreservedAnalyses MarkersPass::run(Module &M, ModuleAnalysisManager &AM) {
  rust::Vec<bridge::Marked> Marked = bridge::marked_functions(&M);
  auto &FAM = AM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  for (const bridge::Marked &Each : Marked) {
    Inputs In = inputsOf(*cast<Function>(Each.function), FAM);
    In.Optimised = Optimised;
    bridge::lower_markers(bridge::Host(In), *bridge::flag_options());
  }
  return Marked.empty() ? PreservedAnalyses::all() : PreservedAnalyses::none();
}

PreservedAnalyses TransformPass::run(Function &F, FunctionAnalysisManager &AM) {
  if (!bridge::has_directives(F))
    return PreservedAnalyses::all();
  rewrite(F, AM, bridge::settle_directives);
  return PreservedAnalyses::none();
}

PreservedAnalyses OptimizePass::run(Function &F, FunctionAnalysisManager &AM) {
  if (F.size() < 2 || isToBeLeft(F) || bridge::is_nest_function(F) ||
      AM.getResult<LoopAnalysis>(F).empty() ||
      !bridge::has_promising_nests(bridge::Host(inputsOf(F, AM)),
                                   *bridge::flag_options()))
    return PreservedAnalyses::all();
  rewrite(F, AM, bridge::optimise);
  return PreservedAnalyses::none();
}

PreservedAnalyses OutlinePass::run(Module &M, ModuleAnalysisManager &) {
  for (Function &F : M)
    if (F.hasOptNone() && bridge::is_nest_function(F))
      F.removeFnAttr(Attribute::OptimizeNone);
  return bridge::place_nest_functions(&M) ? PreservedAnalyses::none()
                                          : PreservedAnalyses::all();
}

PreservedAnalyses LostDirectivesPass::run(Module &M, ModuleAnalysisManager &) {
  bridge::report_lost_directives(&M);
  return PreservedAnalyses::all();
}

void registerDirectiveNames(PassBuilder &PB) {
  using Inner = ArrayRef<PassBuilder::PipelineElement>;
  registerCallGraphAccess(PB);
  PB.registerPipelineParsingCallback(
      [](StringRef Name, CGSCCPassManager &CGPM, Inner) {
        if (Name == EnqueuePass::Name)
          CGPM.addPass(EnqueuePass());
        return Name == EnqueuePass::Name;
      });
  PB.registerPipelineParsingCallback(
      [](StringRef Name, FunctionPassManager &FPM, Inner) {
        if (Name == TransformPass::Name)
          FPM.addPass(TransformPass());
        if (Name == OptimizePass::Name)
          FPM.addPass(OptimizePass());
        return Name == TransformPass::Name || Name == OptimizePass::Name;
      });
  PB.registerPipelineParsingCallback(
      [](StringRef Name, ModulePassManager &MPM, Inner) {
        bool IsAll = Name == TransformPass::Name;
        bool Lowers = Name == MarkersPass::Name || Name == MarkersPass::O0Name;
        if (IsAll || Lowers)
          MPM.addPass(MarkersPass(Name != MarkersPass::O0Name));
        if (IsAll)
          MPM.addPass(createModuleToFunctionPassAdaptor(TransformPass()));
        if (IsAll || Name == LostDirectivesPass::Name)
          MPM.addPass(LostDirectivesPass());
        if (IsAll || Name == OutlinePass::Name)
          MPM.addPass(OutlinePass());
        return IsAll || Lowers || Name == LostDirectivesPass::Name ||
               Name == OutlinePass::Name;
      });
}

static bool optimisesAt(OptimizationLevel Level) {
  return Level != OptimizationLevel::O0 &&
         bridge::flag_options()->optimises_at(Level.getSpeedupLevel());
}

void placeLoopTransforms(PassBuilder &PB, const Module *M) {
  static thread_local std::weak_ptr<const PassBuilder *> Latest;
  auto Mark = markOnce(PB, Latest);
  if (!Mark)
    return;
  bool HasPragmas = !M || !bridge::marked_functions(M).empty();
  PB.registerPipelineEarlySimplificationEPCallback(
      [](ModulePassManager &MPM, OptimizationLevel Level, auto...) {
        if (Level != OptimizationLevel::O0)
          MPM.addPass(createModuleToFunctionPassAdaptor(SharedStoresPass()));
      });
  // A function has its callees inlined here, and no loop pass has seen it. So
  // nothing needs shielding, and all of LLVM's loop passes are still to come.
  PB.registerCGSCCOptimizerLateEPCallback(
      [Mark, HasPragmas](CGSCCPassManager &CGPM, OptimizationLevel Level) {
        FunctionPassManager FPM;
        if (Level != OptimizationLevel::O0)
          FPM.addPass(SharedStoresPass());
        if (HasPragmas)
          FPM.addPass(TransformPass());
        if (optimisesAt(Level))
          FPM.addPass(OptimizePass());
        if (FPM.isEmpty())
          return;
        CGPM.addPass(createCGSCCToFunctionPassAdaptor(std::move(FPM)));
        CGPM.addPass(EnqueuePass());
      });
  PB.registerOptimizerLastEPCallback(
      [HasPragmas](ModulePassManager &MPM, OptimizationLevel Level, auto...) {
        if (HasPragmas || optimisesAt(Level))
          MPM.addPass(OutlinePass());
      });
  if (!HasPragmas)
    return;
  PB.registerPipelineStartEPCallback(
      [](ModulePassManager &MPM, OptimizationLevel Level) {
        MPM.addPass(MarkersPass(Level != OptimizationLevel::O0));
      });
  PB.registerOptimizerLastEPCallback([](ModulePassManager &MPM, auto...) {
    MPM.addPass(LostDirectivesPass());
  });
}

PragmaReading readPragma(ArrayRef<std::string> Tokens, StringRef File,
                         unsigned Line, unsigned Column) {
  std::vector<rust::String> Texts;
  for (const std::string &Token : Tokens)
    Texts.push_back(toRust(Token));
  bridge::Reading Read = bridge::read_pragma({Texts.data(), Texts.size()},
                                             {toRust(File), Line, Column, 0});
  return {std::string(Read.marker),
          Read.goes_before_loop,
          Read.goes_before_block,
          std::string(Read.mistake),
          Read.token,
          std::string(Read.replacement)};
}

} // namespace myanalysis
