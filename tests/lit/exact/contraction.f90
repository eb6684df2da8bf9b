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

! Each of the rest has a product that LLVM parts from its sum, or brings to it, in a way of its own.
subroutine awkward(n, c, a, u, v)
  real(8) c(n, n), a(n, n), u(n), v(n)
  ! A reversal comes between them.
  do i = 1, n
    do j = n, i + 1, -1
      u(j) = u(j) + a(i, j) * v(j)
    end do
  end do
  ! Only the last iteration counts.
  do i = 1, n
    do j = 1, n
      do k = 1, n
        c(i, j) = a(k, i) * 0.7d0 + v(j)
      end do
    end do
  end do
end

subroutine merged(n, c, x, y)
  real(8) c(n, n), x, y
  do i = 1, n
    do j = 1, n
      c(i, j) = c(i, j) + x * y
    end do
  end do
  y = x * y - 0.1d0
end

subroutine sunk(n, c, x, y)
  real(8) c(n, n), x, y, early
  if (n < 20) return
  early = x * y
  do i = 1, n
    do j = 1, n
      c(i, j) = c(i, j) / 3
    end do
  end do
  y = early - 0.1d0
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
  call awkward(n, c, a, b(:, 1), b(:, 2))
  do i = 1, 20
    call merged(n, c, a(i, 1), b(i, 3))
    call sunk(n, c, a(i, 2), b(i, 4))
  end do
  print '(2z17)', iparity(transfer(c, [0_8])), iparity(transfer(b, [0_8]))
end
