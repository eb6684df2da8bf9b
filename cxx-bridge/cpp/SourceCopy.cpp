// Takes the copy, and brings its functions into the form that we analyse.

#include "SourceCopy.h"

#include "Passes.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace myanalysis {
namespace {

constexpr const char *UnoptimisedMark = "myAnalysis.unoptimised";
/// Each round can turn calls through pointers into direct ones.
constexpr unsigned MostRounds = 3;

/// A pipeline runs on one thread, and its pass owns the copy.
thread_local std::weak_ptr<SourceCopy> Latest;

struct Silence : DiagnosticHandler {
  bool handleDiagnostics(const DiagnosticInfo &) override { return true; }
};

/// Every -O pipeline infers these attributes, and no front end gives them.
bool hasBeenOptimised(const Function &F) {
  return F.getUnnamedAddr() == GlobalValue::UnnamedAddr::Local ||
         (!F.isDeclaration() && F.hasFnAttribute(Attribute::NoSync));
}

/// Adds passes one by one. Of "a|b", the first that this major knows is taken.
template <typename Manager>
Manager parse(Error (*Parse)(Manager &, StringRef), StringRef Pipeline) {
  Manager Passes;
  for (StringRef Step : split(Pipeline, ' '))
    for (StringRef Spelling : split(Step, '|'))
      if (!errorToBool(Parse(Passes, Spelling)))
        break;
  return Passes;
}

} // namespace

SourceCopy::SourceCopy(const Module &Original, PipelineParser Parser,
                       bool IsInLink)
    : Original(&Original), Parser(Parser), IsInLink(IsInLink) {
  raw_svector_ostream OS(Bitcode);
  WriteBitcodeToFile(Original, OS);
}

std::shared_ptr<SourceCopy> SourceCopy::of(const Module &Original) {
  std::shared_ptr<SourceCopy> Found = Latest.lock();
  return Found && Found->Original == &Original ? Found : nullptr;
}

bool SourceCopy::isUnoptimisedCopy(const Module &M) {
  return M.getNamedMetadata(UnoptimisedMark);
}

bool SourceCopy::load() {
  if (Bitcode.empty())
    return Copy != nullptr;
  Context.setDiagnosticHandler(std::make_unique<Silence>());
  auto Read = parseBitcodeFile(
      MemoryBufferRef({Bitcode.data(), Bitcode.size()}, "copy"), Context);
  Bitcode = {};
  if (errorToBool(Read.takeError()))
    return false;
  Copy = std::move(*Read);
  if (!IsInLink && none_of(*Copy, hasBeenOptimised))
    Copy->getOrInsertNamedMetadata(UnoptimisedMark);
  Parser.RegisterAnalyses(Managers);
  parse(Parser.ParseForModule,
        "inferattrs function(lower-expect,simplifycfg,sroa) "
        "ipsccp<no-func-spec>|ipsccp cgscc(function-attrs) require<globals-aa>")
      .run(*Copy, Managers.Modules);
  return true;
}

void SourceCopy::run(Function &F, StringRef Pipeline) {
  parse(Parser.ParseForFunction, Pipeline).run(F, analyses());
}

/// For passes that would delete a store that seems dead. None deletes a
/// volatile one.
void SourceCopy::runKeepingStores(Function &F, StringRef Pipeline) {
  SmallVector<WeakVH, 0> Kept;
  for (const Loop *L : analyses().getResult<LoopAnalysis>(F))
    for (BasicBlock *BB : L->blocks())
      for (Instruction &I : *BB)
        if (auto *Store = dyn_cast<StoreInst>(&I); Store && Store->isSimple()) {
          Store->setVolatile(true);
          Kept.emplace_back(Store);
        }
  run(F, Pipeline);
  for (Value *Store : Kept)
    if (Store)
      cast<StoreInst>(Store)->setVolatile(false);
  analyses().invalidate(F, PreservedAnalyses::none());
}

Function *SourceCopy::restore(const Function &Optimised) {
  Function *Written = load() ? Copy->getFunction(Optimised.getName()) : nullptr;
  if (!Written || Written->isDeclaration() || Written->hasOptNone() ||
      any_of(*Written, [](BasicBlock &BB) { return BB.hasAddressTaken(); }))
    return nullptr;
  // Its callers may yet need it as it is.
  ValueToValueMapTy Map;
  Function &F = *CloneFunction(Written, Map);
  constexpr const char *Simplify =
      "early-cse<memssa> correlated-propagation simplifycfg "
      "instcombine<no-verify-fixpoint>|instcombine adce";
  for (unsigned Round = 0; Round < MostRounds; ++Round) {
    if (!repeatInlining(F, Optimised) && Round > 0)
      break;
    analyses().invalidate(F, PreservedAnalyses::none());
    run(F, "sroa");
    runKeepingStores(F, Simplify);
  }
  mergeLatches(F, analyses());
  // Partial redundancy elimination would pass loads from one iteration to the
  // next in registers.
  run(F, "sroa loop(loop-rotate) gvn<no-pre;no-load-pre;memdep>");
  runKeepingStores(F, Simplify);
  mergeLatches(F, analyses());
  run(F, "loop-simplify");
  hoistInvariants(F, analyses());
  runKeepingStores(F, "early-cse<memssa>");
  return &F;
}

void SourceCopy::erase(Function &Restored) {
  analyses().clear(Restored, Restored.getName());
  Restored.eraseFromParent();
}

PreservedAnalyses SourceCopyPassAdaptor::run(Module &M,
                                             ModuleAnalysisManager &) {
  Taken = nullptr;
  if (!M.empty() &&
      (*IsNamed || hasListener(*M.begin()) || bridge::asks_for_a_report(&M)))
    Taken = std::make_shared<SourceCopy>(M, Parser, IsInLink);
  Latest = Taken;
  return PreservedAnalyses::all();
}

namespace bridge {

struct AsWritten::State {
  State(std::shared_ptr<SourceCopy> Owner, Function &F)
      : Owner(std::move(Owner)), In(inputsOf(F, this->Owner->analyses())),
        Facts(In), Names(In, /*Prints=*/false) {}

  std::shared_ptr<SourceCopy> Owner;
  Inputs In;
  Host Facts;
  Reporter Names;
};

std::unique_ptr<AsWritten> asWritten(const Value &Optimised) {
  const auto &F = cast<Function>(Optimised);
  std::shared_ptr<SourceCopy> Copy = SourceCopy::of(*F.getParent());
  Function *Restored = Copy ? Copy->restore(F) : nullptr;
  if (!Restored)
    return nullptr;
  return std::make_unique<AsWritten>(
      std::make_unique<AsWritten::State>(std::move(Copy), *Restored));
}

AsWritten::AsWritten(std::unique_ptr<State> Self) : Self(std::move(Self)) {}

AsWritten::~AsWritten() {
  std::shared_ptr<SourceCopy> Owner = Self->Owner;
  Function &F = Self->In.F;
  Self = nullptr;
  Owner->erase(F);
}

const Host &AsWritten::host() const { return Self->Facts; }
const Reporter &AsWritten::reporter() const { return Self->Names; }

} // namespace bridge
} // namespace myanalysis
