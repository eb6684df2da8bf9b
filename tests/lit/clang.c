// The pass in clang's pipelines.
// RUN: clang -O3 -fpass-plugin=%plugin -c %s -o %t.silent.o 2>&1 | count 0
// RUN: clang -O3 -c %s -o %t.plain.o
// RUN: cmp %t.plain.o %t.silent.o
// RUN: clang -O3 -g -fpass-plugin=%plugin %listen -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: %clang -O2 -g %listen %s 2>&1 | FileCheck %s
// RUN: %clang -O3 -g %listen -mllvm -myanalysis-at=before-vectorizer %s 2>&1 | FileCheck %s
// RUN: %clang -O3 %listen -mllvm -myanalysis-enable=off %s 2>&1 | count 0
// RUN: %clang -O3 -Rpass-analysis=licm %s 2>&1 | count 0

// RUN: %clang -O0 %listen %s 2>&1 | FileCheck %s --check-prefix=O0
// O0: remark: unknown: this code is not optimised, {{.*}} compile with -O2 or -O3

// RUN: %clang -O3 -g -fsave-optimization-record -foptimization-record-file=%t.yaml %s
// RUN: FileCheck %s --check-prefix=RECORD < %t.yaml
// RECORD:      Pass: myAnalysis
// RECORD-NEXT: Name: Carried
// RECORD:      Function: delay
// RECORD:      - Sink: 'x[i-5]'
// RECORD:      - SinkIteration: 'i=10'
// RECORD:      - Source: 'x[i]'
// RECORD:      - SourceIteration: 'i=5'
// RECORD:      - Kind: flow
// RECORD:      - Distance: '5'
// RECORD:      - SinkLocation: '{{.*}}clang.c:{{[0-9]+}}:12'

void delay(int n, float *x) {
  // CHECK: clang.c:[[@LINE+2]]:3: remark: carried: 'x[i-5]' {{.*}} distance 5 [-Rpass-analysis=myAnalysis]
  // CHECK-NOT: remark
  for (int i = 5; i < n; i++)
    x[i] = x[i - 5] * 2;
}
