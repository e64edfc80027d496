! Names that mean different things in different places.
module mesh
  implicit none
  integer :: n = 11
  integer, private :: secret = 12
  type :: cell
    integer :: id
  end type
  type, extends(cell) :: wide
    real(8) :: extra(3)
  end type
contains
  subroutine tell
    secret = secret + 1
    print *, secret ! @told
  end subroutine
end module

module solver
  implicit none
  integer :: n = 21, secret = 22
end module

module both
  use solver
  use mesh, cells => n
end module

program scopes
  use both
  implicit none
  class(cell), allocatable :: list(:)
  integer :: x, i
  allocate (wide :: list(3))
  list(1)%id = 7; list(2)%id = 14; list(3)%id = 21
  x = 1
  print *, n, cells, secret, x ! @outside
  block
    integer :: x
    x = 2
    print *, x ! @inside
    call inner
  end block
  do i = 1, 2
    associate (twice => 2 * list(i)%id)
      x = x + twice ! @associated
    end associate
  end do
  call tell
contains
  subroutine inner
    use mesh, steps => n
    print *, x, steps ! @contained
  end subroutine
end program
