/*===-- llvm-c/Transforms/MyAnalysis.h - C interface --------------*- C -*-===*\
|*                                                                            *|
|* SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception                    *|
|*                                                                            *|
|* With the new pass manager, give LLVMRunPasses the name "myAnalysis".       *|
|*                                                                            *|
\*===----------------------------------------------------------------------===*/

#ifndef LLVM_C_TRANSFORMS_MYANALYSIS_H
#define LLVM_C_TRANSFORMS_MYANALYSIS_H

#include "llvm-c/ExternC.h"
#include "llvm-c/Types.h"

LLVM_C_EXTERN_C_BEGIN

/** Adds the pass that prints a verdict on each loop. */
void LLVMAddMyAnalysisPass(LLVMPassManagerRef PM);

/** The version of myAnalysis, as "MAJOR.MINOR.PATCH". Do not free it. */
const char *LLVMGetMyAnalysisVersion(void);

LLVM_C_EXTERN_C_END

#endif
