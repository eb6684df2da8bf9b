// The ways to run the pass in opt.
// RUN: clang -O1 -g -fno-unroll-loops -emit-llvm -c %s -o %t.bc
// RUN: %opt-typed -passes=myAnalysis %t.bc -S -o %t.after 2>&1 | FileCheck %s
// RUN: opt %t.bc -S -o %t.before
// RUN: diff %t.before %t.after
// RUN: %opt-typed -passes='globaldce,myAnalysis' %t.bc -disable-output 2>&1 | FileCheck %s
// RUN: %opt-typed -passes='default<O3>' %t.bc -disable-output 2>&1 | count 0
// RUN: %opt-typed -passes='default<O3>' -pass-remarks-analysis=myAnalysis %t.bc -disable-output 2>&1 \
// RUN:   | count 2

// RUN: %opt-typed -passes=myAnalysis -debug-pass-manager %t.bc -disable-output 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NEEDS
// NEEDS-DAG: Running analysis: LoopAnalysis
// NEEDS-DAG: Running analysis: ScalarEvolutionAnalysis
// NEEDS-DAG: Running analysis: AAManager

// Each instance has its own options, which start from the flags.
// RUN: %opt-typed -myanalysis-filter=shift %t.bc -disable-output \
// RUN:   -passes='myAnalysis<filter=tw*;budget=1>,myAnalysis<enable=off>,myAnalysis' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=EACH --implicit-check-not=loop
// EACH: loop in 'twice': unknown: the work budget ran out
// EACH: loop in 'shift': carried

// RUN: %opt-typed --help | FileCheck %s --check-prefix=HELP
// HELP: --myanalysis-at=
// HELP: --myanalysis-budget=
// HELP: --myanalysis-enable=
// HELP: --myanalysis-filter=

// RUN: not %opt-typed -passes='myAnalysis<fliter=a>' %t.bc -disable-output 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BAD -DCAUSE="unknown option 'fliter'"
// RUN: not %opt-typed -myanalysis-fliter=a %t.bc -disable-output 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BAD -DCAUSE="unknown option 'fliter'"
// RUN: not %opt-typed -myanalysis-budget=-1 %t.bc -disable-output 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BAD -DCAUSE="'-1' is not a value of option 'budget'"
// BAD: [[CAUSE]]; the valid options are filter={{.*}}, budget={{.*}}, at={{.*}}, enable=

void twice(int n, int *a) {
  // CHECK: opt.c:[[@LINE+1]]:3: loop in 'twice': parallel{{$}}
  for (int i = 0; i < n; i++)
    a[i] *= 2;
}

void shift(int n, int *a) {
  // CHECK: opt.c:[[@LINE+1]]:3: loop in 'shift': carried: 'a[i]' {{.*}} at i=2 {{.*}} distance 2
  for (int i = 0; i < n; i++)
    a[i + 2] = a[i] * 3;
}
