! Offloaded regions, for OpenMP and for OpenACC.
module heat
  implicit none
contains
  real(8) function twice(x)
    real(8), value :: x
    !$omp declare target
    !$acc routine seq
    twice = 2 * x ! @twice
  end function

  subroutine sweep(n, m, u, v)
    integer :: n, m, i, j
    real(8) :: u(0:n - 1, m), v(0:n - 1, m), mean, scale
    scale = 0.5 ! @before
    !$omp target teams distribute parallel do collapse(2) private(mean) map(to: u) map(from: v) ! @omp
    !$acc parallel loop gang worker collapse(2) num_gangs(2) num_workers(4) private(mean) copyin(u) copyout(v) ! @acc
    do j = 1, m ! @loop
      do i = 0, n - 1
        mean = scale * u(i, j) ! @first
        v(i, j) = twice(mean) + 1 ! @second
      end do
    end do
    print '(a, i0)', 'v[10] = ', nint(v(10, 1)) ! @after
  end subroutine

  ! Serial code around a parallel loop, and arrays with descriptors.
  subroutine add_up(v, weights)
    real(8) :: v(:, :), total, offset
    real(8), allocatable :: weights(:)
    integer :: k
    !$omp target map(v, weights, total) ! @omp_block
    !$acc parallel num_gangs(1) num_workers(4) copy(v, weights, total) ! @acc_block
    offset = v(2, 1) ! @serial
    !$omp parallel do num_threads(4)
    !$acc loop worker
    do k = 1, 8
      v(2, k) = weights(k - 3) - offset ! @nested
    end do
    total = v(2, 1) + v(2, 8) ! @joined
    !$acc end parallel
    !$omp end target
    print '(a, i0)', 'total = ', nint(total)
  end subroutine
end module

program main
  use heat
  implicit none
  real(8) :: u(16, 8), v(16, 8)
  real(8), allocatable :: weights(:)
  integer :: i, steps, extents(2), first, second, alias
  real :: tolerance
  common /limits/ steps, extents, tolerance
  common /overlaid/ first, second
  equivalence (first, alias)
  steps = 3; extents = [16, 8]; tolerance = 0.25; first = 1; second = 2
  u = reshape([(100 + i, i = 0, 127)], shape(u))
  allocate(weights(-2:5))
  weights = [(10 * i, i = 1, 8)]
  v = u
  if (command_argument_count() == 0) call sweep(16, 8, u, v)
  call add_up(v, weights)
end program
