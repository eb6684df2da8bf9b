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

; The cycle swaps the pointers, though no natural loop does.
; CHECK-LABEL: 'swapped_in_a_tangle'
; CHECK-COUNT-3: confused!
define void @swapped_in_a_tangle(ptr noalias %a, ptr noalias %b, i1 %c, i1 %d) {
entry:
  br i1 %c, label %left, label %right
left:
  %p = phi ptr [ %a, %entry ], [ %q.next, %right ]
  %q = phi ptr [ %b, %entry ], [ %p.next, %right ]
  store i32 0, ptr %p
  %v = load i32, ptr %q
  br label %right
right:
  %p.next = phi ptr [ %a, %entry ], [ %p, %left ]
  %q.next = phi ptr [ %b, %entry ], [ %q, %left ]
  br i1 %d, label %left, label %done
done:
  ret void
}

; A natural loop inside such a cycle still has its verdict.
; LOOP: loop %loop in 'loop_in_a_tangle': parallel
define void @loop_in_a_tangle(ptr %a, i1 %c, i1 %d) {
entry:
  br i1 %c, label %left, label %right
left:
  br label %loop
loop:
  %i = phi i64 [ 0, %left ], [ %next, %loop ]
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  store i32 0, ptr %p
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, 10
  br i1 %more, label %loop, label %right
right:
  br i1 %d, label %left, label %done
done:
  ret void
}

declare i32 @setjmp(ptr) returns_twice
; CHECK-LABEL: 'jumped_back_to'
; CHECK-COUNT-3: confused!
define void @jumped_back_to(ptr %a, ptr %state) {
  %again = call i32 @setjmp(ptr %state)
  store i32 0, ptr %a
  ret void
}

; Element 1 of the vector is at byte 3, not 4.
; CHECK-LABEL: 'packed_elements'
; CHECK-NEXT: none!
; CHECK-NEXT: confused!
define i8 @packed_elements(ptr %a) {
  %element = getelementptr <4 x i24>, ptr %a, i64 0, i64 1
  store i8 0, ptr %element
  %byte = getelementptr i8, ptr %a, i64 3
  %v = load i8, ptr %byte
  ret i8 %v
}

; t goes 0, 0, 1, 1, 2: what it is taken from changes, so it does not toggle.
; CHECK-LABEL: 'not_a_toggle'
; CHECK-NEXT: output [<>]!
; CHECK-NEXT: output [*|<]!
define void @not_a_toggle(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %t = phi i64 [ 0, %entry ], [ %t.next, %loop ]
  %p = getelementptr inbounds i8, ptr %a, i64 %t
  store i8 1, ptr %p
  %two = getelementptr inbounds i8, ptr %a, i64 2
  store i8 2, ptr %two
  %t.next = sub nsw i64 %i, %t
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, 10
  br i1 %more, label %loop, label %done
done:
  ret void
}
