// Only x86-64 and AArch64 get new code, and that needs no library.
// RUN: %clang -O3 -Xclang -verify=known -Rpass=myAnalysis --target=x86_64-linux-gnu %s && llvm-nm -u %t.o | not grep ' U '
// RUN: %clang -O3 -Xclang -verify=known -Rpass=myAnalysis --target=aarch64-linux-gnu -moutline-atomics %s && llvm-nm -u %t.o | not grep ' U '
// RUN: %clang -O3 -Xclang -verify=known -Rpass=myAnalysis --target=aarch64-none-elf %s && llvm-nm %t.o | not grep ' U \|scratch'
// RUN: %clang -O3 -Xclang -verify=known -Rpass=myAnalysis --target=arm64-apple-macos %s && llvm-nm -u %t.o | not grep memset

// RUN: %clang -O3 -Xclang -verify=other --target=i686-linux-gnu -march=i686 %s
// RUN: %clang -O3 -Xclang -verify=other --target=x86_64-linux-gnux32 %s
// RUN: %clang -O3 -Xclang -verify=other --target=x86_64-linux-gnu -mno-sse2 %s
// RUN: %clang -O3 -Xclang -verify=other --target=bpf %s
// RUN: %clang -O3 -Xclang -verify=other --target=msp430 %s
// RUN: %clang -O3 -Xclang -verify=other --target=wasm32 %s && llvm-nm -u %t.o | count 0
// RUN: %clang -O3 -Xclang -verify=other --target=riscv64-unknown-elf %s
// RUN: %clang -O3 -Xclang -verify=other --target=thumbv8m.main-none-eabi -mcmse %s
// RUN: %clang -O3 -Xclang -verify=other --target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib %s
// RUN: %clang -O3 -Xclang -verify=other --target=nvptx64 -S %s

// Where the optimiser does nothing, the code is that of plain clang.
// RUN: %clang -O3 -DUNMARKED --target=riscv64-unknown-elf %s
// RUN: clang -O3 -DUNMARKED --target=riscv64-unknown-elf -c %s -o %t.plain.o && cmp %t.o %t.plain.o

void column_sums(int *restrict sums, const int *restrict cells, int n) {
#ifndef UNMARKED
  // known-remark@+1 {{applied}} other-warning@+1 {{could not prove it safe}}
#pragma xTool interchange
#endif
  for (int c = 0; c < n; c++) {
    int sum = 0;
    for (int r = 0; r < n; r++)
      sum += cells[r * n + c];
    sums[c] = sum;
  }
}

#if defined(__aarch64__) || defined(__SSE2__) && defined(__LP64__)
void product(int *c, const int *a, const int *b, int n) {
  for (int i = 0; i < n; i++) // known-remark {{optimised this nest}}
    for (int j = 0; j < n; j++) {
      int sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}
#endif
