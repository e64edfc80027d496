! Fortran values on the GPU: a procedure with a descriptor, a derived type and locals, called from a region.
module cells
  implicit none
  type :: cell
    integer :: id
    real :: weight
  end type
contains
  subroutine update(grid, i, j)
    !$omp declare target
    real, intent(inout) :: grid(0:,:)
    integer, intent(in) :: i, j
    integer :: pair(-1:0)
    type(cell) :: own
    logical :: is_edge
    complex :: z
    pair(-1) = i; pair(0) = j
    own%id = 10 * j + i; own%weight = 0.5
    is_edge = i == 0
    z = cmplx(i, j)
    grid(i, j) = -own%id * own%weight ! @update
  end subroutine
end module

program device
  use cells
  implicit none
  real, allocatable :: u(:,:), before(:,:)
  integer :: i, j
  allocate(u(0:3, 2))
  u = reshape([(i, i = 1, 8)], [4, 2])
  before = u
  !$omp target teams distribute parallel do collapse(2) map(tofrom: u) num_teams(1) thread_limit(8)
  do j = 1, 2
    do i = 0, 3
      call update(u, i, j)
    end do
  end do
  print *, u ! @end
  print *, before
end program
