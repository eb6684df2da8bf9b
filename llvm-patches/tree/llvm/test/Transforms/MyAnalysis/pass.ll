; The pass by name, and in the -O pipelines. Every major reads these typed pointers.

; RUN: opt -myAnalysis -disable-output %s 2>&1 | FileCheck %s
; RUN: opt -O1 -myAnalysis -disable-output %s 2>&1 | FileCheck %s
; RUN: opt -passes=myAnalysis -disable-output %s 2>&1 | FileCheck %s
; RUN: opt -passes='default<O1>,myAnalysis<filter=del*>' -disable-output %s 2>&1 | FileCheck %s
; RUN: opt -myAnalysis -myanalysis-filter=other -disable-output %s 2>&1 | count 0
; RUN: opt -print-passes | FileCheck %s --check-prefix=LISTED
; RUN: not opt -passes='myAnalysis<budget=many>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=BAD

; RUN: opt -O3 -disable-output %s 2>&1 | count 0
; RUN: opt -O3 -pass-remarks-analysis=myAnalysis -disable-output %s 2>&1 | FileCheck %s
; RUN: opt -passes='default<O3>' -pass-remarks-analysis=myAnalysis -disable-output %s 2>&1 | FileCheck %s
; RUN: opt -O2 -pass-remarks-analysis=myAnalysis -disable-output %s 2>&1 | count 0
; RUN: opt -O2 -myanalysis-enable=on -pass-remarks-analysis=myAnalysis -disable-output %s 2>&1 | FileCheck %s
; RUN: opt -O3 -myanalysis-enable=off -pass-remarks-analysis=myAnalysis -disable-output %s 2>&1 | count 0

; RUN: opt -O3 -print-pipeline-passes -disable-output %s > %t.flag
; RUN: opt -passes='default<O3>' -print-pipeline-passes -disable-output %s > %t.named
; RUN: diff %t.flag %t.named
; RUN: FileCheck %s --check-prefix=PIPELINE < %t.flag

; CHECK: carried: {{.*}} flow dependence, distance 3
; CHECK-NOT: carried
; LISTED: myAnalysis<filter=NAME;budget=N>
; BAD: 'many' is not a value of option 'budget'
; PIPELINE: myAnalysis-early,{{.*}}loop-vectorize{{.*}},function(myAnalysis-last),{{.*}}globaldce

define void @delay(i32* %x, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i32, i32* %x, i64 %i
  %to = getelementptr inbounds i32, i32* %from, i64 3
  %old = load i32, i32* %from
  %new = mul i32 %old, 5
  store i32 %new, i32* %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
