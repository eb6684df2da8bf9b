; Metadata that no pragma made.
; RUN: %opt -passes=myAnalysis-transform,verify -pass-remarks=myAnalysis -S %s 2>&1 | FileCheck %s
; CHECK: cannot apply 'tile sizes(0)': a tile size must be from 1
; CHECK: cannot apply 'revers': it is not a directive
; CHECK: applied 'reverse'
; CHECK-NOT: xTool.directive

define void @fill(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %cell = getelementptr inbounds i64, ptr %a, i64 %i
  store i64 %i, ptr %cell
  %next = add nsw i64 %i, 1
  %again = icmp slt i64 %next, 100
  br i1 %again, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

!0 = distinct !{!0, !1, !2, !3}
!1 = !{!"xTool.directive", !"tile sizes(0)"}
!2 = !{!"xTool.directive", !"revers"}
!3 = !{!"xTool.directive", !"reverse"}
