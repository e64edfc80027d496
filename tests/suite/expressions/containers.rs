//! libstdc++'s and libc++'s types, which must look the same whichever compiler and library made them.

use expect_test::{Expect, expect};

use super::{check_all, transcript_after};
use crate::support::debugger::Debugger;
use crate::support::program::Program;

#[track_caller]
fn check(commands: &str, expected: Expect) {
    let session = |(compiler, library)| {
        let program = Program::build(compiler, "containers.cpp", &["-g", "-std=c++20", library]);
        let setup = "break @end; run; set print elements 40";
        transcript_after(&mut Debugger::on(&program), setup, commands).replace("_vptr$", "_vptr.")
    };
    let builds = [("g++", "-g"), ("clang++", "-stdlib=libstdc++"), ("clang++", "-stdlib=libc++")];
    check_all(builds.map(session), expected);
}

#[test]
fn they_print_as_their_contents() {
    check(
        "info locals",
        expect![[r#"
        +info locals
        brief = "hi"
        lengthy = "a string too long to be kept inside"
        blank = ""
        wide = L"wide"
        view = "string"
        numbers = std::vector of length 3, capacity 3 = {1, 2, 3}
        none = std::vector of length 0, capacity 0
        many = std::vector of length 1000000, capacity 1000000 = {7 <repeats 1000000 times>}
        bits = std::vector<bool> of length 3, capacity 64 = {true, false, true}
        rows = std::vector of length 2, capacity 2 = {std::vector of length 1, capacity 1 = {{x = 1, y = 2}}, std::vector of length 2, capacity 2 = {{x = 3, y = 4}, {x = 5, y = 6}}}
        fixed = {7, 8, 9}
        part = std::span of length 2 = {2, 3}
        both_ends = std::deque with 1501 elements = {-1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38...}
        words = std::list with 2 elements = {[0] = "one", [1] = "two"}
        letters = std::forward_list with 2 elements = {[0] = 97 'a', [1] = 98 'b'}
        ages = std::map with 3 elements = {["bob"] = 41, ["eve"] = 30, ["zoe"] = 5}
        padded = std::map with 1 element = {[107 'k'] = 1.5}
        squares = std::set with 100 elements = {[0] = 0, [1] = 1, [2] = 4, [3] = 9, [4] = 16, [5] = 25, [6] = 36, [7] = 49, [8] = 64, [9] = 81, [10] = 100, [11] = 121, [12] = 144, [13] = 169, [14] = 196, [15] = 225, [16] = 256, [17] = 289, [18] = 324, [19] = 361, [20] = 400, [21] = 441, [22] = 484, [23] = 529, [24] = 576, [25] = 625, [26] = 676, [27] = 729, [28] = 784, [29] = 841, [30] = 900, [31] = 961, [32] = 1024, [33] = 1089, [34] = 1156, [35] = 1225, [36] = 1296, [37] = 1369, [38] = 1444, [39] = 1521...}
        places = std::unordered_map with 1 element = {[4] = {x = 1, y = 2}}
        seen = std::unordered_set with 1 element = {[0] = "only"}
        waiting = std::queue wrapping: std::deque with 2 elements = {4, 5}
        pair = {first = 1, second = "first"}
        tuple = std::tuple containing = {[0] = 1, [1] = 2.5, [2] = "three"}
        owned = std::unique_ptr<Point> = {get() = 0xADDRESS, *get() = {x = 8, y = 9}}
        unowned = std::unique_ptr<Point> = {get() = 0x0}
        shared = std::shared_ptr<Animal> (use count 2, weak count 1) = {get() = 0xADDRESS, *get() = {<Animal> = {_vptr.Animal = 0xADDRESS <vtable for Bird+16>, legs = 4}, wings = 2}}
        sharer = std::shared_ptr<Animal> (use count 2, weak count 1) = {get() = 0xADDRESS, *get() = {<Animal> = {_vptr.Animal = 0xADDRESS <vtable for Bird+16>, legs = 4}, wings = 2}}
        weak = std::weak_ptr<Animal> (use count 2, weak count 1) = {get() = 0xADDRESS, *get() = {<Animal> = {_vptr.Animal = 0xADDRESS <vtable for Bird+16>, legs = 4}, wings = 2}}
        expired = std::weak_ptr<Animal> (expired, weak count 1) = {get() = 0x0}
        ring = std::shared_ptr<Ring> (use count 2, weak count 0) = {get() = 0xADDRESS, *get() = {next = std::shared_ptr<Ring> (use count 2, weak count 0) = {get() = 0xADDRESS}}}
        maybe = std::optional<Point> = {{x = 6, y = 7}}
        absent = std::optional<Point> [no contained value]
        either = std::variant [index 1] = {"text"}
        counter = std::atomic<int> = {12}
        position = 0xADDRESS
    "#]],
    );
}

#[test]
fn they_can_be_indexed_and_asked() {
    check(
        r#"print lengthy[2]; print brief == "hi"; print lengthy.size(); printf "%s %s\n", brief, view.data()
           print numbers[1]; print numbers[3]; print numbers[0]@2; print rows[1].back().y; print none.empty(); print bits[2]
           print both_ends[1500]; print words[1]; print squares[99]; print squares.contains(81); print tuple[2]
           print ages["eve"]; print ages["ann"]; print places[4].y; print $_nth(ages, 2); print *position
           print owned->x; print *owned; print !unowned; print shared->wings; print shared == sharer; print ring->next->next == ring
           print maybe->y; print *absent; print maybe.has_value(); print *either; print counter + 1; print/x fixed"#,
        expect![[r#"
            +print lengthy[2]
            115 's'
            +print brief == "hi"
            true
            +print lengthy.size()
            35
            +printf "%s %s\n", brief, view.data()
            hi string too long to be kept inside
            +print numbers[1]
            2
            +print numbers[3]
            Index 3 is out of range: there are 3 elements.
            +print numbers[0]@2
            {1, 2}
            +print rows[1].back().y
            6
            +print none.empty()
            true
            +print bits[2]
            true
            +print both_ends[1500]
            1499
            +print words[1]
            "two"
            +print squares[99]
            9801
            +print squares.contains(81)
            true
            +print tuple[2]
            "three"
            +print ages["eve"]
            30
            +print ages["ann"]
            The map has no such key.
            +print places[4].y
            2
            +print $_nth(ages, 2)
            {first = "zoe", second = 5}
            +print *position
            2
            +print owned->x
            8
            +print *owned
            {x = 8, y = 9}
            +print !unowned
            true
            +print shared->wings
            2
            +print shared == sharer
            true
            +print ring->next->next == ring
            true
            +print maybe->y
            7
            +print *absent
            The std::optional<Point> holds no value.
            +print maybe.has_value()
            true
            +print *either
            "text"
            +print counter + 1
            13
            +print/x fixed
            {0x7, 0x8, 0x9}
        "#]],
    );
}

#[test]
fn their_elements_can_be_assigned() {
    check(
        r#"set var numbers[0] = 9; set var bits[1] = true; set var ages["bob"] += 1; set var brief[0] = 'H'; set var maybe->x = 0
           print numbers; print bits; print -pretty -- ages; print brief; print maybe"#,
        expect![[r#"
            +set var numbers[0] = 9
            +set var bits[1] = true
            +set var ages["bob"] += 1
            +set var brief[0] = 'H'
            +set var maybe->x = 0
            +print numbers
            std::vector of length 3, capacity 3 = {9, 2, 3}
            +print bits
            std::vector<bool> of length 3, capacity 64 = {true, true, true}
            +print -pretty -- ages
            std::map with 3 elements = {
              ["bob"] = 42,
              ["eve"] = 30,
              ["zoe"] = 5
            }
            +print brief
            "Hi"
            +print maybe
            std::optional<Point> = {{x = 0, y = 7}}
        "#]],
    );
}

#[test]
fn damage_is_reported_in_place() {
    check(
        "set var *(long *)&numbers = -8; print numbers; set var *(long *)&rows[1] = 8; print rows[1].front(); print rows[0]",
        expect![[r#"
            +set var *(long *)&numbers = -8
            +print numbers
            <error: the std::vector is not constructed, or is damaged>
            +set var *(long *)&rows[1] = 8
            +print rows[1].front()
            Cannot access memory at address 0x8
            +print rows[0]
            std::vector of length 1, capacity 1 = {{x = 1, y = 2}}
        "#]],
    );
}

#[test]
fn an_element_has_a_type_at_any_index() {
    check(
        "whatis wide[-1]",
        expect![[r#"
        +whatis wide[-1]
        type = wchar_t
    "#]],
    );
}
