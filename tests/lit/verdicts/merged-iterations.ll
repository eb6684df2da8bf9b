; Unrolling "for (i = 0; i < 1024; i++) a[i / 4] += 1" leaves one update of each element.
; RUN: %opt -passes=myAnalysis -disable-output %s 2>&1 | FileCheck %s

; CHECK: in 'unrolled': unknown: the optimiser regrouped iterations
define void @unrolled(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %group = lshr exact i64 %i, 2
  %place = getelementptr inbounds i32, ptr %a, i64 %group
  %old = load i32, ptr %place
  %new = add i32 %old, 4
  store i32 %new, ptr %place
  %next = add nuw nsw i64 %i, 4
  %done = icmp eq i64 %next, 1024
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; LLVM leaves a test of order only on a loop that the author gave a longer step.
; CHECK: in 'stepping': parallel{{$}}
define void @stepping(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %place = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 0, ptr %place
  %next = add nuw nsw i64 %i, 4
  %more = icmp ult i64 %next, 1024
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
