// Checks what compilers emit against the host, and prints how many checks went wrong.
// Build it with -ffp-contract=off, so that both sides round alike.
#include "floats.h"
#include "lanes.h"
#include "maths.h"
#include "memory.h"

int main() {
    check_integers();
    check_floats();
    check_maths();
    check_memory();
    check_lanes();
    return summary();
}
