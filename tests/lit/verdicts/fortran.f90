! No example rests on extents of zero or on columns that run into each other, and races stay visible.
! REQUIRES: flang
! RUN: %flang -O3 -g -Rpass-analysis=myAnalysis -c %s -o %t.o 2>&1 | sort -t: -k2n -s \
! RUN:   | FileCheck %s --implicit-check-not=carried

subroutine planes(n, from, to)
  integer, intent(in) :: n
  real, allocatable, intent(in) :: from(:, :, :)
  real, allocatable, intent(inout) :: to(:, :, :)
  do k = 1, n
    ! CHECK-COUNT-2: :[[@LINE+1]]:5: remark: parallel if
    to(k, :, :) = from(:, n:1:-1, k) + 1
  end do
end subroutine

subroutine four_dimensions(from, to)
  real, allocatable, intent(in) :: from(:, :, :, :)
  real, allocatable, intent(inout) :: to(:, :, :, :)
  to(:, :, :, :) = from * 2
end subroutine

subroutine assumed_shape(from, to)
  real, intent(in) :: from(:, :, :)
  real, intent(inout) :: to(:, :, :)
  to = to + from
end subroutine

subroutine explicit_shape(l, m, n, a)
  real :: a(l, m, *)
  do k = 1, n
    do j = 1, n
      do i = 1, n
        a(i, j, k) = a(i, j, k) * 2
      end do
    end do
  end do
end subroutine

subroutine shared_temporary(n, x, y, t)
  real :: x(n), y(n), t
  ! CHECK: :[[@LINE+1]]:3: remark: carried: '{{.*}}t
  do i = 1, n
    t = x(i) + 4
    y(i) = t * t
  end do
end subroutine

subroutine work_array(m, n, x, y)
  real :: x(m, n), y(m, n), work(m)
  ! CHECK: :[[@LINE+1]]:3: remark: parallel if each iteration has its own
  do j = 1, n
    do i = 1, m
      work(i) = x(i, j) + 4
    end do
    do i = 2, m
      y(i, j) = work(i) - work(i - 1)
    end do
  end do
end subroutine

subroutine shifted(a, n)
  real, allocatable :: a(:, :)
  ! CHECK: :[[@LINE+1]]:3: remark: carried:
  do j = 2, n
    do i = 1, n
      a(i, j) = a(i, j - 1) * 2
    end do
  end do
end subroutine

subroutine two_columns(n, x, ld)
  real :: x(ld, 2)
  ! CHECK: :[[@LINE+1]]:3: remark: parallel if each row of 'x' fits
  do i = 1, n
    x(i, 1) = 1
    x(i, 2) = 2
  end do
end subroutine

subroutine only_after_an_overflow(m, n, x)
  real :: x(m, 4, n)
  if (m - 2) 20, 10, 10
  ! CHECK: :[[@LINE+1]]:{{[0-9]+}}: remark: {{unknown|parallel}}
10 do k = 1, n
    x(m, 1, k) = 1
    x(1, 2, k) = 2
  end do
20 return
end subroutine

subroutine only_if_the_call_changes_n(n, w)
  real :: w(*)
  if (n < 0) return
  ihalf = n
  call other(n)
  ! CHECK: :[[@LINE+1]]:3: remark: unknown
  do i = 1, n
    w(ihalf + i) = w(i)
  end do
end subroutine
