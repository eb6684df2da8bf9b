// The pass in clang and in LTO links, with nothing loaded.
// RUN: clang -O3 %listen -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: clang -O2 %listen -c %s -o %t.o 2>&1 | count 0
// RUN: clang -O2 %listen -mllvm -myanalysis-enable=on -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: clang -O3 %listen -mllvm -myanalysis-enable=off -c %s -o %t.o 2>&1 | count 0
// RUN: clang -O3 %listen -mllvm -myanalysis-filter=other -c %s -o %t.o 2>&1 | count 0
// RUN: not clang -O3 -mllvm -myanalysis-enabel=on -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=TYPO
// TYPO: unknown option 'enabel'; the valid options are

// The code is that of stock clang.
// RUN: clang -O3 -fno-ident -c %s -o %t.patched.o 2>&1 | count 0
// RUN: %stock/clang -O3 -fno-ident -c %s -o %t.stock.o
// RUN: cmp %t.patched.o %t.stock.o

// The plugin as well: once, at every level, and the flags still count.
// RUN: clang -O3 %listen -fpass-plugin=%plugin -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: clang -O2 %listen -fplugin=%plugin -fpass-plugin=%plugin -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: clang -O3 %listen -fpass-plugin=%plugin -mllvm -myanalysis-enable=off -c %s -o %t.o 2>&1 | count 0
// RUN: clang -O1 -g -emit-llvm -c %s -o %t.bc
// RUN: opt -load %plugin -load-pass-plugin %plugin -O3 -pass-remarks-analysis=myAnalysis -disable-output %t.bc 2>&1 | FileCheck %s
// RUN: opt -load-pass-plugin %plugin -myAnalysis -disable-output %t.bc 2>&1 | FileCheck %s

// RUN: clang -O1 -g -fPIC -flto -c %s -o %t.full.o
// RUN: clang -O1 -g -fPIC -flto=thin -c %s -o %t.thin.o
// RUN: ld.lld -shared --lto-O3 -mllvm -pass-remarks-analysis=myAnalysis %t.full.o -o %t.so 2>&1 | FileCheck %s
// RUN: ld.lld -shared --lto-O3 -mllvm -pass-remarks-analysis=myAnalysis %t.thin.o -o %t.so 2>&1 | FileCheck %s
// RUN: ld.lld -shared --lto-O2 -mllvm -pass-remarks-analysis=myAnalysis %t.full.o -o %t.so 2>&1 | count 0
// RUN: clang -O3 -flto -fuse-ld=lld -shared -Wl,-mllvm,-pass-remarks-analysis=myAnalysis %t.full.o -o %t.so 2>&1 | FileCheck %s

void delay(int n, float *x) {
  // CHECK: clang.c:[[@LINE+2]]:3: {{.*}}carried: 'x[i-5]' {{.*}} distance 5
  // CHECK-NOT: carried
  for (int i = 5; i < n; i++)
    x[i] = x[i - 5] * 2;
}
