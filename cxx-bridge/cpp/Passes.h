// The passes, and how a host gets them.

#ifndef MYANALYSIS_PASSES_H
#define MYANALYSIS_PASSES_H

#include "cxx-bridge/src/ffi.rs.h"

#include "llvm/IR/PassManager.h"

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace myanalysis {

Inputs inputsOf(llvm::Function &F, llvm::FunctionAnalysisManager &AM);

/// Gives a verdict on each loop: -passes=myAnalysis.
class VerdictPass : public llvm::PassInfoMixin<VerdictPass> {
public:
  enum class Placement : uint8_t {
    /// Someone named the pass, so it prints.
    Named,
    /// In an -O pipeline, it speaks only to those who listen for its remarks.
    Last,
    Unoptimised,
  };

  /// The passes of one pipeline share their notes.
  using SharedNotes = std::shared_ptr<rust::Box<bridge::Notes>>;
  static SharedNotes newNotes() {
    return std::make_shared<rust::Box<bridge::Notes>>(bridge::new_notes());
  }

  VerdictPass(rust::Box<bridge::Options> Options, Placement Where,
              SharedNotes Notes = newNotes())
      : Options(std::move(Options)), Where(Where), Notes(std::move(Notes)) {}

  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &AM);
  static bool isRequired() { return true; }

private:
  rust::Box<bridge::Options> Options;
  Placement Where;
  SharedNotes Notes;
};

/// Judges loops while they still look like the source, for the VerdictPass
/// that follows. With at=before-vectorizer it reports them itself.
class SourceLoopsPass : public llvm::PassInfoMixin<SourceLoopsPass> {
public:
  explicit SourceLoopsPass(VerdictPass::SharedNotes Notes)
      : Notes(std::move(Notes)) {}

  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &AM);

private:
  rust::Box<bridge::Options> Options = bridge::flag_options();
  VerdictPass::SharedNotes Notes;
};

/// Prints every pair as print<da> does: -passes='print<myAnalysis>'.
class PrinterPass : public llvm::PassInfoMixin<PrinterPass> {
public:
  explicit PrinterPass(rust::Box<bridge::Options> Options)
      : Options(std::move(Options)) {}

  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &AM);
  static bool isRequired() { return true; }

private:
  rust::Box<bridge::Options> Options;
};

/// Makes -myAnalysis known to the legacy pass manager.
void registerLegacyPass();
/// Makes the -myanalysis-KEY=VALUE flags known.
void registerFlags();
/// Teaches a pass builder our names, and places the pass in its pipelines.
void registerPasses(llvm::PassBuilder &PB);

} // namespace myanalysis

#endif
