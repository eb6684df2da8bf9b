// A private copy of the module, from before the optimiser changed it.
//
// LICM, dead store elimination and GlobalOpt remove stores, and with them the
// races that threads would have. So verdicts are given on this copy, which
// only passes that keep every store may change.

#ifndef MYANALYSIS_SOURCECOPY_H
#define MYANALYSIS_SOURCECOPY_H

#include "myAnalysis/PipelineParser.h"

#include <memory>

namespace myanalysis {

/// It has a context and analyses of its own, so that no work on it can show in
/// the host's remarks or in its code.
class SourceCopy {
public:
  SourceCopy(const llvm::Module &Original, PipelineParser Parser,
             bool IsInLink);

  /// The copy that this thread's pipeline took of a module, if any.
  static std::shared_ptr<SourceCopy> of(const llvm::Module &Original);
  /// Whether a module is such a copy, and was taken before any optimisation.
  static bool isUnoptimisedCopy(const llvm::Module &M);

  /// A new function that is Optimised as it was written, with the same callees
  /// inlined and its variables in registers. Null if the copy lacks it.
  llvm::Function *restore(const llvm::Function &Optimised);
  void erase(llvm::Function &Restored);
  llvm::FunctionAnalysisManager &analyses() { return Managers.Functions; }

private:
  bool load();
  void run(llvm::Function &F, llvm::StringRef Pipeline);
  void runKeepingStores(llvm::Function &F, llvm::StringRef Pipeline);

  const llvm::Module *Original;
  PipelineParser Parser;
  bool IsInLink;
  /// It is read only when the first loop is judged.
  llvm::SmallVector<char, 0> Bitcode;
  llvm::LLVMContext Context;
  std::unique_ptr<llvm::Module> Copy;
  AnalysisManagers Managers;
};

/// Takes the copy, if anyone will want verdicts. -debug-pass-manager leaves out
/// adaptors, as this is one for the passes that run on the copy.
class SourceCopyPassAdaptor
    : public llvm::PassInfoMixin<SourceCopyPassAdaptor> {
public:
  static constexpr const char *Name = "myAnalysis-copy";
  static constexpr const char *LinkName = "myAnalysis-copy-link";

  /// IsNamed says, by the time the pass runs, whether the pipeline names a pass
  /// that prints verdicts.
  SourceCopyPassAdaptor(PipelineParser Parser, std::shared_ptr<bool> IsNamed,
                        bool IsInLink)
      : Parser(Parser), IsNamed(std::move(IsNamed)), IsInLink(IsInLink) {}

  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
  // NOLINTNEXTLINE(*-shadowing-base-method): the manager picks it by name.
  void printPipeline(llvm::raw_ostream &OS,
                     llvm::function_ref<llvm::StringRef(llvm::StringRef)>) {
    OS << (IsInLink ? LinkName : Name);
  }

private:
  PipelineParser Parser;
  std::shared_ptr<bool> IsNamed;
  bool IsInLink;
  std::shared_ptr<SourceCopy> Taken;
};

/// Inlines into Restored the callees that Optimised no longer calls, or holds
/// code of. Says whether there were any.
bool repeatInlining(llvm::Function &Restored, const llvm::Function &Optimised);

/// Gives each loop one latch. LoopSimplify might make two loops of it instead.
void mergeLatches(llvm::Function &F, llvm::FunctionAnalysisManager &AM);

/// Moves out of each loop what does not change in it, but no store. The result
/// is only fit to be analysed, as a load may now come before its guard.
void hoistInvariants(llvm::Function &F, llvm::FunctionAnalysisManager &AM);

} // namespace myanalysis

#endif
