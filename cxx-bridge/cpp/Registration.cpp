// Names, flags, and the pass's place in the -O pipelines.

#include "Compat.h"
#include "Passes.h"
#include "Text.h"
#include "myAnalysis/Analysis.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"

#include <optional>

using namespace llvm;

namespace myanalysis {
namespace {

using Placement = VerdictPass::Placement;

/// Hands a flag's value to Rust, which checks it and keeps it.
class FlagParser : public cl::parser<std::string> {
public:
  using cl::parser<std::string>::parser;

  // NOLINTNEXTLINE(*-shadowing-base-method): cl::opt picks it by name.
  bool parse(cl::Option &Flag, StringRef, StringRef Value, std::string &) {
    StringRef Key = Flag.ArgStr.split('-').second;
    rust::String Error = bridge::set_flag(
        toBytes(Key.empty() ? Value.str() : (Key + "=" + Value).str()));
    return !Error.empty() && Flag.error(toLLVM(Error));
  }
};

using Flag = cl::opt<std::string, false, FlagParser>;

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
                  ArrayRef<PassBuilder::PipelineElement>) {
  if (auto Options = parseName(Name, PassName, "myAnalysis<"))
    FPM.addPass(VerdictPass(std::move(*Options), Placement::Named));
  else if (auto Own = parseName(Name, "print<myAnalysis>", "print<myAnalysis;"))
    FPM.addPass(PrinterPass(std::move(*Own)));
  else if (Name == "require<myAnalysis>")
    FPM.addPass(RequireAnalysisPass<Analysis, Function>());
  else if (Name == "invalidate<myAnalysis>")
    FPM.addPass(InvalidateAnalysisPass<Analysis>());
  else
    return false;
  return true;
}

/// Lets a module pipeline, such as "default<O3>,myAnalysis", name our passes.
/// One that starts with them is left to be read as a function pipeline.
bool addNamedModulePass(StringRef Name, ModulePassManager &MPM,
                        ArrayRef<PassBuilder::PipelineElement> Inner) {
  FunctionPassManager FPM;
  if (MPM.isEmpty() || !addNamedPass(Name, FPM, Inner))
    return false;
  MPM.addPass(createModuleToFunctionPassAdaptor(std::move(FPM)));
  return true;
}

} // namespace

void registerFlags() {
  // LLVM keeps pointers to the flags and their texts for as long as it runs.
  auto &Definitions = *new auto(bridge::option_definitions());
  for (const bridge::OptionDefinition &Option : Definitions)
    new Flag(toLLVM(Option.flag), cl::value_desc(toLLVM(Option.values)),
             cl::desc(toLLVM(Option.help)), cl::ZeroOrMore);
  // Catches misspelt flags, so that their error can list the real ones.
  new Flag("myanalysis-", cl::AlwaysPrefix, cl::ReallyHidden, cl::ZeroOrMore);
}

void registerPasses(PassBuilder &PB) {
  PB.registerAnalysisRegistrationCallback([](FunctionAnalysisManager &AM) {
    AM.registerPass([] { return Analysis(); });
  });
  PB.registerPipelineParsingCallback(addNamedPass);
  PB.registerPipelineParsingCallback(addNamedModulePass);

  VerdictPass::SharedNotes Notes = VerdictPass::newNotes();
  auto AddLast = [Notes](ModulePassManager &MPM, OptimizationLevel Level,
                         auto...) {
    Placement Where = Level == OptimizationLevel::O0 ? Placement::Unoptimised
                                                     : Placement::Last;
    MPM.addPass(createModuleToFunctionPassAdaptor(
        VerdictPass(bridge::flag_options(), Where, Notes)));
  };
  PB.registerOptimizerLastEPCallback(AddLast);
#if MYANALYSIS_HAS_FULL_LTO_HOOK
  PB.registerFullLinkTimeOptimizationLastEPCallback(AddLast);
#endif
  PB.registerVectorizerStartEPCallback(
      [Notes](FunctionPassManager &FPM, OptimizationLevel Level) {
        if (Level != OptimizationLevel::O0)
          FPM.addPass(SourceLoopsPass(Notes));
      });
}

} // namespace myanalysis
