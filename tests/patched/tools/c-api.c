// A C program runs the pass.
// RUN: clang -O1 -g -emit-llvm -c %S/clang.c -o %t.bc
// RUN: clang -std=c99 -Wall -Werror -I %stock/../include -idirafter %patched/source/llvm/include -c %s -o %t.o
// RUN: clang++ -fuse-ld=lld %t.o %patched/libcomponent.a \
// RUN:   %patched/CMakeFiles/hooks.dir/source/llvm/lib/Analysis/DependenceOracle.cpp.o -L %stock/../lib -lLLVM -o %t
// RUN: %t < %t.bc 2>&1 | FileCheck %S/clang.c
// RUN: %t < %t.bc 2>/dev/null | FileCheck %s

#include "llvm-c/Transforms/MyAnalysis.h"

#include "llvm-c/BitReader.h"
#include "llvm-c/Core.h"
#include <stdio.h>

int main(void) {
  LLVMMemoryBufferRef input;
  LLVMModuleRef module;
  char *error;
  if (LLVMCreateMemoryBufferWithSTDIN(&input, &error) || LLVMParseBitcode2(input, &module))
    return 1;
  LLVMPassManagerRef passes = LLVMCreatePassManager();
  LLVMAddMyAnalysisPass(passes);
  LLVMRunPassManager(passes, module);
  // CHECK: version {{[0-9]+\.[0-9]+\.[0-9]+$}}
  printf("version %s\n", LLVMGetMyAnalysisVersion());
}
