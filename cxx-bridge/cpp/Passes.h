// The passes.

#ifndef MYANALYSIS_PASSES_H
#define MYANALYSIS_PASSES_H

#include "cxx-bridge/src/ffi.rs.h"

#include "llvm/IR/PassManager.h"

namespace llvm {
class AssumptionCache;
class TargetLibraryInfo;
} // namespace llvm

namespace myanalysis {

Inputs inputsOf(llvm::Function &F, llvm::FunctionAnalysisManager &AM);

/// Whether anyone has asked for verdicts as remarks.
bool hasListener(const llvm::Function &F);

/// A pass that -print-pipeline-passes writes as it can be read again.
template <typename Pass> struct SpelledPass : llvm::PassInfoMixin<Pass> {
  // NOLINTNEXTLINE(*-shadowing-base-method): the manager picks it by name.
  void printPipeline(llvm::raw_ostream &OS,
                     llvm::function_ref<llvm::StringRef(llvm::StringRef)>) {
    OS << Spelling;
  }

  std::string Spelling;

private:
  friend Pass;
  explicit SpelledPass(std::string Spelling) : Spelling(std::move(Spelling)) {}
};

/// Gives a verdict on each loop: -passes=myAnalysis.
class VerdictPass : public SpelledPass<VerdictPass> {
public:
  static constexpr const char *LastName = "myAnalysis-last";
  static constexpr const char *O0Name = "myAnalysis-O0";

  /// The passes of one pipeline share their notes.
  using SharedNotes = std::shared_ptr<rust::Box<bridge::Notes>>;
  static SharedNotes newNotes() {
    return std::make_shared<rust::Box<bridge::Notes>>(bridge::new_notes());
  }

  /// Someone named the pass, so it prints.
  VerdictPass(rust::Box<bridge::Options> Options, std::string Spelling)
      : SpelledPass(std::move(Spelling)), Options(std::move(Options)) {}

  /// In an -O pipeline, it speaks only to those who listen for its remarks.
  static VerdictPass endOfPipeline(bool Optimised, SharedNotes Notes);

  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &AM);
  static bool isRequired() { return true; }

  bool hasWork(const llvm::Function &F) const;
  void judge(Inputs In);

private:
  rust::Box<bridge::Options> Options;
  SharedNotes Notes = newNotes();
  bool Named = true;
  bool Optimised = true;
};

/// Judges loops while they still look like the source, for the VerdictPass
/// that follows. With at=before-vectorizer it reports them itself.
class SourceLoopsPass : public SpelledPass<SourceLoopsPass> {
public:
  static constexpr const char *Name = "myAnalysis-early";

  explicit SourceLoopsPass(VerdictPass::SharedNotes Notes)
      : SpelledPass(Name), Notes(std::move(Notes)) {}

  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &AM);

  bool hasWork(const llvm::Function &F) const;
  void judge(llvm::Function &F, llvm::DominatorTree &DT, llvm::LoopInfo &LI,
             llvm::AAResults &AA, llvm::TargetLibraryInfo &TLI,
             llvm::AssumptionCache &AC);

private:
  rust::Box<bridge::Options> Options = bridge::flag_options();
  VerdictPass::SharedNotes Notes;
};

/// Before an LTO link, notes on each loop what later passes may hide from it.
class SharedStoresPass : public SpelledPass<SharedStoresPass> {
public:
  static constexpr const char *Name = "myAnalysis-stores";

  SharedStoresPass() : SpelledPass(Name) {}

  static llvm::PreservedAnalyses run(llvm::Function &F,
                                     llvm::FunctionAnalysisManager &AM);
};

/// Prints every pair as print<da> does: -passes='print<myAnalysis>'.
class PrinterPass : public SpelledPass<PrinterPass> {
public:
  PrinterPass(rust::Box<bridge::Options> Options, std::string Spelling)
      : SpelledPass(std::move(Spelling)), Options(std::move(Options)) {}

  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &AM);
  static bool isRequired() { return true; }

private:
  rust::Box<bridge::Options> Options;
};

} // namespace myanalysis

#endif
