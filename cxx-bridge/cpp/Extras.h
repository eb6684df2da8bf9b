// What the options add to the end of a pipeline.

#ifndef MYANALYSIS_EXTRAS_H
#define MYANALYSIS_EXTRAS_H

#include "cxx-bridge/src/ffi.rs.h"

#include "llvm/IR/Module.h"
#include "llvm/IR/PassManager.h"

namespace myanalysis {

/// -myanalysis-embed=on.
struct EmbedPass : llvm::PassInfoMixin<EmbedPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &) {
    bridge::embed_bitcode(&M);
    return llvm::PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }
};

/// Fails in the host's own way, which is not open to us while it builds a
/// pipeline.
struct ErrorPass : llvm::PassInfoMixin<ErrorPass> {
  explicit ErrorPass(std::string Message) : Message(std::move(Message)) {}

  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &) {
    M.getContext().emitError(Message);
    return llvm::PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }

  std::string Message;
};

} // namespace myanalysis

#endif
