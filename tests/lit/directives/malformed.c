// A malformed or misplaced pragma is an error at its own token.
// RUN: %clang -fsyntax-only -w -Xclang -verify %s
// RUN: not %clang -fsyntax-only %s 2>&1 | FileCheck %s

void mistakes(int *a, int n) {
  // CHECK: error: in '#pragma xTool': unknown directive 'interchnage'
  // CHECK-NEXT: xTool interchnage
  // CHECK-NEXT: ^~~~~~~~~~~
  // CHECK-NEXT: interchange
  // expected-error@+1 {{unknown directive 'interchnage'; did you mean 'interchange'?}}
#pragma xTool interchnage
#pragma xTool tile size(4)   // expected-error {{did you mean 'sizes'?}}
#pragma xTool tile sizes(n)  // expected-error {{expected an integer}}
#pragma xTool tile sizes(0)  // expected-error {{a tile size must be from 1}}
#pragma xTool reverse twice  // expected-error {{unexpected 'twice'}}
#pragma xTool                // expected-error {{expected a directive}}
#pragma xTool someClause(1)  // expected-error {{expected a directive}}
#pragma xTool fuse           // expected-error {{'fuse' must stand before a '{ }' block}}
  for (int i = 0; i < n; i++)
    a[i] = 0;
#pragma xTool reverse // expected-error {{'reverse' must stand before a loop}}
#pragma xTool keep
  {
#pragma xTool report // expected-error {{'report' must stand before a loop or a '{ }' block}}
    a[0] = 1;
#pragma xTool parallel // expected-error {{'parallel' must stand before a loop}}
  }
}

#pragma xTool keep // expected-error {{must stand before}}
void whole_function(void) {}

#include "Inputs/last-line.h"
// expected-error@Inputs/last-line.h:1 {{must stand before}}
#pragma xTool reverse // expected-error {{must stand before}}
