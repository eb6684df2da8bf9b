; What an instruction promises holds only where the original runs it.
; RUN: %opt -passes=myAnalysis-transform -S %s 2> %t.log | FileCheck %s
; RUN: count 0 < %t.log
; RUN: %opt -passes=myAnalysis-transform %s -o %t.bc && llc -relocation-model=pic -filetype=obj %opaque %t.bc -o %t.o
; RUN: clang %t.o -o %t && %t

target triple = "x86_64-pc-linux-gnu"

@slot = global ptr null
@cells = global [1000 x i64] zeroinitializer

; The pointer can be read only in an iteration that loads it.
; CHECK-LABEL: define {{.*}} @behind_a_test.nest(
define void @behind_a_test(ptr noalias %to, i1 %wanted) noinline {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  br i1 %wanted, label %body, label %latch
body:
  %pointer = load ptr, ptr @slot, !dereferenceable !2, !align !2
  %shift = load i64, ptr %pointer, align 8
  %index = add nsw i64 %shift, %i
  %place = getelementptr inbounds i64, ptr %to, i64 %index
  store i64 %i, ptr %place
  br label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %again = icmp ult i64 %next, 500
  br i1 %again, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

; The two shifts are not one value, and neither may keep its flag or its attributes once hoisted.
; CHECK-LABEL: define {{.*}} @promises.nest(
; CHECK-NOT: {{exact|noundef}}
; CHECK: {{^[}]}}
define void @promises(ptr noalias %to, ptr noalias %other, i64 %n, i1 %is_even) noinline {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  br i1 %is_even, label %even, label %latch
even:
  %half = ashr exact i64 %n, 1
  %least = call noundef i64 @llvm.smin.i64(i64 noundef %half, i64 100)
  %row = getelementptr i64, ptr %other, i64 %least
  %there = getelementptr inbounds i64, ptr %row, i64 %i
  store i64 1, ptr %there
  br label %latch
latch:
  %floor = ashr i64 %n, 1
  %start = getelementptr i64, ptr %to, i64 %floor
  %place = getelementptr inbounds i64, ptr %start, i64 %i
  store i64 2, ptr %place
  %next = add nuw nsw i64 %i, 1
  %again = icmp ult i64 %next, 500
  br i1 %again, label %loop, label %exit, !llvm.loop !3
exit:
  ret void
}

; Two statements use one freeze, so it runs once.
; CHECK-LABEL: define {{.*}} @frozen.nest(
; CHECK: freeze {{.*}}i32
; CHECK-NOT: freeze {{.*}}i32
; CHECK: {{^[}]}}
define void @frozen(ptr noalias %a, ptr noalias %b, ptr noalias %from) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr inbounds i32, ptr %from, i64 %i
  %maybe = load i32, ptr %source
  %some = freeze i32 %maybe
  %first = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 %some, ptr %first
  %second = getelementptr inbounds i32, ptr %b, i64 %i
  store i32 %some, ptr %second
  %next = add nuw nsw i64 %i, 1
  %again = icmp ult i64 %next, 512
  br i1 %again, label %loop, label %exit, !llvm.loop !4
exit:
  ret void
}

define i32 @main() {
  call void @behind_a_test(ptr @cells, i1 false)
  call void @promises(ptr @cells, ptr null, i64 7, i1 false)
  %last = load i64, ptr getelementptr (i64, ptr @cells, i64 502)
  %wrong = icmp ne i64 %last, 2
  %status = zext i1 %wrong to i32
  ret i32 %status
}

declare i64 @llvm.smin.i64(i64, i64)

!0 = distinct !{!0, !1}
!1 = !{!"xTool.directive", !"reverse"}
!2 = !{i64 8}
!3 = distinct !{!3, !1}
!4 = distinct !{!4, !1}
