! Arrays whose bounds are known at compile time, and at run time.
module grid
  implicit none
  integer :: fixed(-1:1, 4)
  real, allocatable :: field(:, :)
  character(len=5) :: label = "hello"
contains
  subroutine fill(name)
    character(len=*), intent(in) :: name
    allocate(field(len(name), 2))
    field = 1
  end subroutine
end module

program bounds
  use grid
  call fill(label)
  print *, sum(field)
end program
