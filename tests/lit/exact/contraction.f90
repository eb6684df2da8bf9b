! flang contracts by default. Its nests keep their bits, and their gains.
! REQUIRES: flang
! RUN: flang -O3 -march=haswell %s -o %t.plain && %t.plain > %t.expected
! RUN: %flang -O3 -march=haswell -Rpass=myAnalysis %s -o %t 2>&1 | FileCheck %s
! RUN: %t | diff %t.expected -

subroutine multiply(n, c, a, b)
  real(8) c(n, n), a(n, n), b(n, n)
  ! CHECK: contraction.f90:[[@LINE+1]]:{{.*}} optimised this nest
  do i = 1, n
    do j = 1, n
      do k = 1, n
        c(i, j) = c(i, j) + a(i, k) * b(k, j)
      end do
    end do
  end do
end

subroutine shift_rows(n, c, u, v)
  real(8) c(n, n), u(n), v(n)
  ! CHECK: contraction.f90:[[@LINE+1]]:{{.*}} optimised this nest
  do i = 1, n
    do j = 1, n
      c(i, j) = c(i, j) - u(i) * v(i)
    end do
  end do
end

program main
  real(8), allocatable :: a(:, :), b(:, :), c(:, :)
  n = 530 + command_argument_count()
  allocate(a(n, n), b(n, n), c(n, n))
  call random_init(.true., .true.)
  call random_number(a)
  call random_number(b)
  c = 0
  call multiply(n, c, a, b)
  call shift_rows(n, c, a, b)
  print '(z17)', iparity(transfer(c, [0_8]))
end
