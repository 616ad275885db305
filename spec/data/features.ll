declare i32 @ext(i32)
declare void @sink(ptr)

define i32 @f(i32 %x, i1 %c) {
entry:
  %p = alloca i64
  store i64 1, ptr %p
  switch i32 %x, label %other [ i32 0, label %join
                                i32 1, label %join ]
other:
  %y = call i32 @ext(i32 7)
  %z = freeze i32 %y
  %n = xor i1 %c, true
  br i1 %n, label %join, label %tail
tail:
  call void @sink(ptr %p)
  br label %join
join:
  %r = phi i32 [ 0, %entry ], [ 0, %entry ], [ %z, %other ], [ 2, %tail ]
  ret i32 %r
}
