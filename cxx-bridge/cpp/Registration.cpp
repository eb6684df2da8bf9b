// The passes' names, and their places in the -O pipelines.

#include "Registration.h"

#include "Compat.h"
#include "DirectivePasses.h"
#include "Extras.h"
#include "SourceCopy.h"
#include "myAnalysis/Analysis.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SaveAndRestore.h"

#include <optional>

using namespace llvm;

namespace myanalysis {
namespace {

using SharedNotes = VerdictPass::SharedNotes;
using SharedFlag = std::shared_ptr<bool>;

/// The options of a pass named Bare, or Open followed by "parameters>".
std::optional<rust::Box<bridge::Options>>
parseName(StringRef Name, StringRef Bare, StringRef Open) {
  if (Name == Bare)
    Name = "";
  else if (!Name.consume_front(Open) || !Name.consume_back(">"))
    return std::nullopt;
  rust::Box<bridge::Options> Options = bridge::flag_options();
  std::string Error(Options->set_parameters(toBytes(Name)));
  if (Error.empty())
    return Options;
  // The parser tries a name several times before it gives up.
  static thread_local std::string Reported;
  if (std::exchange(Reported, Error) != Error)
    errs() << PassName << ": error: " << Error << "\n";
  return std::nullopt;
}

bool addNamedPass(StringRef Name, FunctionPassManager &FPM,
                  const SharedNotes &Notes, bool &IsNamed) {
  if (auto Options = parseName(Name, PassName, "myAnalysis<")) {
    FPM.addPass(VerdictPass(std::move(*Options), Name.str()));
    IsNamed = true;
  } else if (auto Own =
                 parseName(Name, "print<myAnalysis>", "print<myAnalysis;"))
    FPM.addPass(PrinterPass(std::move(*Own), Name.str()));
  else if (Name == "require<myAnalysis>")
    FPM.addPass(RequireAnalysisPass<Analysis, Function>());
  else if (Name == "invalidate<myAnalysis>")
    FPM.addPass(InvalidateAnalysisPass<Analysis>());
  else if (Name == SharedStoresPass::Name)
    FPM.addPass(SharedStoresPass());
  else if (Name == SourceLoopsPass::Name)
    FPM.addPass(SourceLoopsPass(Notes));
  else if (Name == VerdictPass::LastName || Name == VerdictPass::O0Name)
    FPM.addPass(
        VerdictPass::endOfPipeline(Name == VerdictPass::LastName, Notes));
  else
    return false;
  return true;
}

void registerNames(PassBuilder &PB, PipelineParser Parse,
                   const SharedNotes &Notes, const SharedFlag &IsNamed) {
  using Inner = ArrayRef<PassBuilder::PipelineElement>;
  PB.registerPipelineParsingCallback(
      [Notes, IsNamed](StringRef Name, FunctionPassManager &FPM, Inner) {
        return addNamedPass(Name, FPM, Notes, *IsNamed);
      });
  // Lets a module pipeline, such as "default<O3>,myAnalysis", name our passes.
  // One that starts with them is left to be read as a function pipeline.
  PB.registerPipelineParsingCallback(
      [&PB, Parse, Notes, IsNamed](StringRef Name, ModulePassManager &MPM,
                                   Inner) {
        if (Name == "myAnalysis-end") {
          addLastPasses(PB, Parse, MPM, /*Level=*/3, Notes);
          return true;
        }
        if (bool IsInLink = Name == SourceCopyPassAdaptor::LinkName;
            IsInLink || Name == SourceCopyPassAdaptor::Name) {
          MPM.addPass(SourceCopyPassAdaptor(Parse, IsNamed, IsInLink));
          return true;
        }
        FunctionPassManager FPM;
        if (MPM.isEmpty() || !addNamedPass(Name, FPM, Notes, *IsNamed))
          return false;
        MPM.addPass(createModuleToFunctionPassAdaptor(std::move(FPM)));
        return true;
      });
}

/// clang registers its sanitizers after us, and the bitcode must have their
/// work. So this pass asks for its place only once the pipeline has begun.
void registerEmbedding(PassBuilder &PB) {
  PB.registerPipelineStartEPCallback([&PB, Done = false](auto &&...) mutable {
    if (bridge::flag_options()->embeds_bitcode() && !std::exchange(Done, true))
      PB.registerOptimizerLastEPCallback(
          [](ModulePassManager &MPM, auto...) { MPM.addPass(EmbedPass()); });
  });
}

/// The copy is taken at the first place that a pipeline has: those of LTO links
/// lack the start.
void registerCopying(PassBuilder &PB, PipelineParser Parse,
                     const SharedFlag &IsNamed) {
  auto Add = [Parse, IsNamed](ModulePassManager &MPM, OptimizationLevel Level,
                              bool IsInLink) {
    if (Level != OptimizationLevel::O0)
      MPM.addPass(SourceCopyPassAdaptor(Parse, IsNamed, IsInLink));
  };
  auto HasStarted = std::make_shared<bool>();
  PB.registerPipelineStartEPCallback(
      [Add, HasStarted](ModulePassManager &MPM, OptimizationLevel Level) {
        Add(MPM, Level, /*IsInLink=*/false);
        *HasStarted = true;
      });
  PB.registerPipelineEarlySimplificationEPCallback(
      [Add, HasStarted](ModulePassManager &MPM, OptimizationLevel Level,
                        auto...) {
        if (!std::exchange(*HasStarted, false))
          Add(MPM, Level, /*IsInLink=*/true);
      });
#if MYANALYSIS_HAS_FULL_LTO_HOOK
  PB.registerFullLinkTimeOptimizationEarlyEPCallback(
      [Add](ModulePassManager &MPM, OptimizationLevel Level) {
        Add(MPM, Level, /*IsInLink=*/true);
      });
#endif
}

void registerPlaces(PassBuilder &PB, PipelineParser Parse,
                    const SharedNotes &Notes) {
  auto AddLast = [&PB, Parse, Notes](ModulePassManager &MPM,
                                     OptimizationLevel Level, auto...) {
    addLastPasses(PB, Parse, MPM, Level.getSpeedupLevel(), Notes);
  };
  PB.registerOptimizerLastEPCallback(AddLast);
#if MYANALYSIS_HAS_FULL_LTO_HOOK
  PB.registerFullLinkTimeOptimizationLastEPCallback(AddLast);
#endif
  PB.registerVectorizerStartEPCallback(
      [Notes](FunctionPassManager &FPM, OptimizationLevel Level) {
        unsigned Number = Level.getSpeedupLevel();
        if (Number > 0 && bridge::flag_options()->runs_at(Number))
          FPM.addPass(SourceLoopsPass(Notes));
      });
}

} // namespace

void addLastPasses(PassBuilder &PB, PipelineParser Parse,
                   ModulePassManager &MPM, unsigned Level, SharedNotes Notes) {
  rust::Box<bridge::Options> Options = bridge::flag_options();
  if (Options->runs_at(Level))
    MPM.addPass(createModuleToFunctionPassAdaptor(
        VerdictPass::endOfPipeline(Level > 0, std::move(Notes))));
  // A pipeline such as default<O2> would bring us back here without end.
  static thread_local bool IsParsing = false;
  if (IsParsing)
    return;
  SaveAndRestore<bool> Parsing(IsParsing, true);
  for (const rust::String &Pass : Options->then())
    if (Error Fault = Parse(PB, MPM, toLLVM(Pass)))
      MPM.addPass(ErrorPass("-myanalysis-then: " + toString(std::move(Fault))));
}

std::shared_ptr<const PassBuilder *>
markOnce(const PassBuilder &PB, std::weak_ptr<const PassBuilder *> &Latest) {
  if (auto Served = Latest.lock(); Served && *Served == &PB)
    return nullptr;
  auto Mark = std::make_shared<const PassBuilder *>(&PB);
  Latest = Mark;
  return Mark;
}

void registerPasses(PassBuilder &PB, PipelineParser Parse) {
  static thread_local std::weak_ptr<const PassBuilder *> Latest;
  auto Mark = markOnce(PB, Latest);
  if (!Mark)
    return;
  PB.registerAnalysisRegistrationCallback([Mark](FunctionAnalysisManager &AM) {
    AM.registerPass([] { return Analysis(); });
  });
  SharedNotes Notes = VerdictPass::newNotes();
  auto IsNamed = std::make_shared<bool>();
  registerNames(PB, Parse, Notes, IsNamed);
  registerDirectiveNames(PB);
  registerCopying(PB, Parse, IsNamed);
  registerPlaces(PB, Parse, Notes);
  registerEmbedding(PB);
}

} // namespace myanalysis
