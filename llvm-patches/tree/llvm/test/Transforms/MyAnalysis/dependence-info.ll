; DependenceInfo gives our answers, and they follow each change to the IR.

; RUN: opt -passes='print<da>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=BEFORE
; RUN: opt -passes='print<da>,loop(loop-interchange),print<da>' -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --check-prefixes=BEFORE,AFTER
; RUN: opt -myanalysis-da=off -passes='print<da>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=OWN

; BEFORE: input [<> 0]!
; BEFORE: anti [* 0|<]!
; BEFORE: output [<> 0]!
; AFTER:  input [0 <>]!
; AFTER:  anti [0 *|<]!
; AFTER:  output [0 <>]!
; OWN:    consistent output [S 0]!

@sums = global [64 x i32] zeroinitializer
@cells = constant [64 x [64 x i32]] zeroinitializer

; sums[r] += cells[r][c], down the columns.
define void @row_sums() {
entry:
  br label %columns
columns:
  %c = phi i64 [ 0, %entry ], [ %c.next, %latch ]
  br label %rows
rows:
  %r = phi i64 [ 0, %columns ], [ %r.next, %rows ]
  %cell = getelementptr inbounds [64 x [64 x i32]], [64 x [64 x i32]]* @cells, i64 0, i64 %r, i64 %c
  %sum = getelementptr inbounds [64 x i32], [64 x i32]* @sums, i64 0, i64 %r
  %value = load i32, i32* %cell
  %old = load i32, i32* %sum
  %new = add i32 %old, %value
  store i32 %new, i32* %sum
  %r.next = add nuw nsw i64 %r, 1
  %r.more = icmp ne i64 %r.next, 64
  br i1 %r.more, label %rows, label %latch
latch:
  %c.next = add nuw nsw i64 %c, 1
  %c.more = icmp ne i64 %c.next, 64
  br i1 %c.more, label %columns, label %exit
exit:
  ret void
}
