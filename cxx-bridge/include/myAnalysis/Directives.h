//===- myAnalysis/Directives.h ----------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// What a front end needs for #pragma xTool.
//
//===----------------------------------------------------------------------===//

#ifndef MYANALYSIS_DIRECTIVES_H
#define MYANALYSIS_DIRECTIVES_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace llvm {
class Module;
class PassBuilder;
} // namespace llvm

namespace myanalysis {

struct PragmaReading {
  /// The text of the annotation that stands for the pragma.
  std::string Marker;
  bool GoesBeforeLoop;
  bool GoesBeforeBlock;
  /// Unless this is empty, the token at that index is at fault.
  std::string Mistake;
  size_t Token;
  std::string Replacement;
};

/// Reads the tokens after "#pragma xTool".
PragmaReading readPragma(llvm::ArrayRef<std::string> Tokens,
                         llvm::StringRef File, unsigned Line, unsigned Column);

/// Adds the passes that change loops to the -O pipelines. A second call for the
/// same builder does nothing. Given the module, it adds none that would be
/// idle.
void placeLoopTransforms(llvm::PassBuilder &PB,
                         const llvm::Module *M = nullptr);

} // namespace myanalysis

#endif
