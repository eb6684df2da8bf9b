; x[0] is read and then written in one iteration, and read again in the next. That is a cycle.

; RUN: opt -passes='print<ddg>' -disable-output %s 2>&1 | FileCheck %s

; CHECK:      --- start of nodes in pi-block ---
; CHECK:      %old = load i32
; CHECK-NOT:  --- end of nodes in pi-block ---
; CHECK:      store i32 %new

define void @accumulate(i32* %x, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = load i32, i32* %x
  %new = mul i32 %old, 5
  store i32 %new, i32* %x
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
