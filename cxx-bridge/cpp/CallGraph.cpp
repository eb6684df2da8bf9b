// Tells the inliner's call graph of the functions that we write.

#include "CallGraph.h"

#include "Compat.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/IPO/FunctionAttrs.h"

using namespace llvm;

namespace myanalysis {
namespace {

/// Marks a function from its announcement until it is enqueued.
constexpr const char *Waiting = "xTool.waiting";

/// LLVM gives a function pass no way to the call graph, yet crashes if such a
/// pass, run inside the inliner, calls a function that the graph lacks.
struct CallGraphAccess : AnalysisInfoMixin<CallGraphAccess> {
  struct Result {
    ModuleAnalysisManager *Modules;
  };

  explicit CallGraphAccess(std::shared_ptr<Result> Shared)
      : Shared(std::move(Shared)) {}

  Result run(Function &, FunctionAnalysisManager &) const { return *Shared; }

  static inline AnalysisKey Key;
  std::shared_ptr<Result> Shared;
};

} // namespace

void registerCallGraphAccess(PassBuilder &PB) {
  auto Shared = std::make_shared<CallGraphAccess::Result>();
  PB.registerAnalysisRegistrationCallback(
      [Shared](ModuleAnalysisManager &AM) { Shared->Modules = &AM; });
  PB.registerAnalysisRegistrationCallback(
      [Shared](FunctionAnalysisManager &AM) {
        AM.registerPass([&] { return CallGraphAccess(Shared); });
      });
}

void announceNewCallees(Function &F, FunctionAnalysisManager &AM) {
  auto *Graph =
      AM.getResult<CallGraphAccess>(F)
          .Modules->getCachedResult<LazyCallGraphAnalysis>(*F.getParent());
  LazyCallGraph::Node *Caller = Graph ? Graph->lookup(F) : nullptr;
  if (!Caller || !Graph->lookupSCC(*Caller))
    return;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallInst>(&I))
      if (Function *Callee = Call->getCalledFunction();
          Callee && bridge::is_nest_function(*Callee) &&
          !Callee->isDeclaration() && !Graph->lookup(*Callee)) {
        Graph->addSplitFunction(F, *Callee);
        Callee->addFnAttr(Waiting);
      }
}

PreservedAnalyses EnqueuePass::run(LazyCallGraph::SCC &C,
                                   CGSCCAnalysisManager &AM,
                                   LazyCallGraph &Graph,
                                   CGSCCUpdateResult &Updates) {
  auto &FAM =
      AM.getResult<FunctionAnalysisManagerCGSCCProxy>(C, Graph).getManager();
  for (LazyCallGraph::Node &Caller : C)
    for (LazyCallGraph::Edge &Call : Caller->calls()) {
      if (!Call.getFunction().hasFnAttribute(Waiting))
        continue;
      Call.getFunction().removeFnAttr(Waiting);
      LazyCallGraph::SCC &New = *Graph.lookupSCC(Call.getNode());
      // What LLVM is about to infer of the caller rests on these attributes.
      AM.getResult<FunctionAnalysisManagerCGSCCProxy>(New, Graph)
          .updateFAM(FAM);
      PostOrderFunctionAttrsPass().run(New, AM, Graph, Updates);
      compat::enqueue(Updates, New);
    }
  return PreservedAnalyses::all();
}

} // namespace myanalysis
