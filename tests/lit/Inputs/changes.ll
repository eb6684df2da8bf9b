; We do not see through the intrinsic until sccp folds it.
define void @folds(ptr %a, ptr %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %bits = call i32 @llvm.ctpop.i32(i32 7)
  %odd = trunc i32 %bits to i1
  %p = select i1 %odd, ptr %a, ptr %b
  store i32 0, ptr %p
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, 10
  br i1 %more, label %loop, label %done
done:
  ret void
}

declare i32 @llvm.ctpop.i32(i32)
