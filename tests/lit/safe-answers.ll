; What we cannot model must never look independent.
; RUN: %opt -passes='print<myAnalysis>' -disable-output %s 2>&1 | grep -v Src: | FileCheck %s
; RUN: %opt -passes=myAnalysis -disable-output %s 2>&1 | FileCheck %s --check-prefix=LOOP

; CHECK-LABEL: 'volatile_and_atomic'
; CHECK-COUNT-3: confused!
; LOOP: loop %loop in 'volatile_and_atomic': unknown: it has a volatile access
define void @volatile_and_atomic(ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  store volatile i32 0, ptr %p
  store atomic i32 0, ptr %b seq_cst, align 4
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, 10
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The store runs many times though no natural loop holds it.
; CHECK-LABEL: 'irreducible'
; CHECK-NEXT: confused!
define void @irreducible(ptr %a, i1 %c, i1 %d) {
entry:
  br i1 %c, label %left, label %right
left:
  store i32 0, ptr %a
  br label %right
right:
  br i1 %d, label %left, label %done
done:
  ret void
}

; The two pointers differ in each iteration, but they swap.
; CHECK-LABEL: 'swapped'
; CHECK-COUNT-3: confused!
; LOOP: loop %loop in 'swapped': carried
define void @swapped(ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = phi ptr [ %a, %entry ], [ %to, %loop ]
  %to = phi ptr [ %b, %entry ], [ %from, %loop ]
  %v = load i32, ptr %from
  store i32 %v, ptr %to
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, 10
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Only the unused twin promises not to wrap.
; CHECK-LABEL: 'flag_of_another_use'
; CHECK-NEXT: output [<>]!
; LOOP: loop %loop in 'flag_of_another_use': carried: {{.*}} distance 256
define void @flag_of_another_use(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %narrow = phi i8 [ 0, %entry ], [ %wraps, %loop ]
  %promises = add nsw i8 %narrow, 1
  %wraps = add i8 %narrow, 1
  %p = getelementptr inbounds i8, ptr %a, i8 %wraps
  store i8 0, ptr %p
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, 300
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: 'unreachable_cycle'
; CHECK-NEXT: none!
define void @unreachable_cycle() {
entry:
  ret void
dead:
  %p = getelementptr i8, ptr %p, i64 1
  store i8 0, ptr %p
  br label %dead
}
