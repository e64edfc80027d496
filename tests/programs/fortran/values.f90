! Values of every kind that Fortran has, for comparison with gdb.
module physics
  implicit none
  integer, parameter :: cells = 12
  real(8) :: gravity = 9.81d0
  integer :: steps(3) = [10, 20, 30]
  real, allocatable :: field(:,:)

  type :: point
    real :: x, y
  end type

  type :: particle
    integer :: id
    type(point) :: position
    character(len=5) :: tag
    real :: history(0:2)
    integer, allocatable :: neighbours(:)
    type(particle), pointer :: next => null()
  end type

  type, extends(point) :: spot
    integer :: colour
  end type

  type :: record
    character(len=:), allocatable :: title
  end type
contains
  subroutine Relax(grid, factor, label)
    real, intent(inout) :: grid(:,0:)
    real, intent(in) :: factor
    character(len=*), intent(in) :: label
    integer :: rows
    rows = size(grid, 1) + len(label)
    grid(1,0) = grid(1,0) * factor + rows ! @relax
  end subroutine

  integer function twice(n)
    integer, intent(in) :: n
    twice = 2 * n ! @twice
  end function
end module

module other
  implicit none
  real(8) :: gravity = 1.62d0
  integer :: hidden = 77
end module

subroutine explicit(n, m, a, open_ended, maybe)
  implicit none
  integer, intent(in) :: n, m
  real(8), intent(inout) :: a(n, 0:m)
  integer, intent(in) :: open_ended(2, *)
  integer, intent(in), optional :: maybe
  integer :: automatic(n)
  integer :: total, shared_count
  real :: shared_pair(2)
  common /ledger/ shared_count, shared_pair
  automatic = 7
  total = open_ended(1, 1) + automatic(1) + shared_count
  if (present(maybe)) total = total + maybe
  a(1, 0) = total ! @explicit
end subroutine

program Values
  use physics
  use other, only: moon => gravity
  implicit none
  interface
    subroutine explicit(n, m, a, open_ended, maybe)
      integer, intent(in) :: n, m
      real(8), intent(inout) :: a(n, 0:m)
      integer, intent(in) :: open_ended(2, *)
      integer, intent(in), optional :: maybe
    end subroutine
  end interface
  integer :: i, j, MixedCase
  integer(1) :: tiny
  integer(8) :: large
  real :: ratio
  real(8) :: plane(2, 0:2)
  complex :: z
  complex(8) :: wide_z
  logical :: yes, no, flags(3)
  logical(1) :: small_flag
  character :: letter
  character(len=12) :: greeting
  character(len=3) :: words(2)
  character(len=:), allocatable :: grown
  integer, target :: u(-1:2, 3), cube(2, 2, 2), zeros(40), many(300), lone
  integer, allocatable :: heap(:,:), never(:), empty(:), boxed
  integer, pointer :: window(:,:), nowhere(:), backwards(:), to_lone
  type(point) :: corners(3)
  type(particle), target :: first, second
  type(spot) :: dot
  type(record) :: book
  character(len=:), allocatable :: pages(:)
  integer :: shared_count
  real :: shared_pair(2)
  common /ledger/ shared_count, shared_pair

  MixedCase = 42; tiny = -3; large = 5000000000_8; ratio = 0.25; lone = 8
  z = (1.5, -2.0); wide_z = (0.1d0, 3d0)
  yes = .true.; no = .false.; small_flag = .true.; flags = [.true., .false., .true.]
  letter = 'q'; greeting = "it's here"; words = ['one', 'two']; grown = 'stretchy'
  do j = 1, 3
    do i = -1, 2
      u(i, j) = 10 * j + i ! @loop
    end do
  end do
  cube = reshape([(i, i = 1, 8)], [2, 2, 2])
  zeros = 0; zeros(40) = 1
  many = [(i, i = 1, 300)]
  plane = reshape([(i * 0.5d0, i = 1, 6)], [2, 3])
  allocate(heap(0:2, -2:-1), field(2, 3), empty(0), boxed)
  heap = reshape([(i * i, i = 1, 6)], [3, 2])
  field = reshape([(i + 0.5, i = 1, 6)], [2, 3])
  boxed = 99
  window => u(-1:2:2, 2:3); backwards => many(5:1:-2); to_lone => lone
  nullify(nowhere)
  if (allocated(never)) stop
  corners = [point(1, 2), point(3, 4), point(5, 6)]
  first%id = 1; first%position = point(0.5, 1.5); first%tag = 'alpha'; first%history = [1, 2, 3]
  first%neighbours = [4, 5, 6]
  second%id = 2; second%position = point(7, 8); second%tag = 'beta'; second%history = 0
  first%next => second
  dot = spot(1, 2, 3); book%title = 'Waves'; pages = ['ab', 'cd']
  shared_count = 5; shared_pair = [1.25, 2.5]
  call relax(field(:, 1:3:2), 2.0, greeting(1:4)) ! @ready
  call explicit(2, 2, plane, cube)
  call inner(twice(MixedCase))
  print '(I0, 1X, I0, 1X, F4.2, 1X, A, L2)', MixedCase, u(0, 2), moon, greeting, yes ! @end
contains
  subroutine inner(depth)
    integer, intent(in) :: depth
    lone = lone + depth ! @inner
  end subroutine
end program
