//! Host values where gdb 13 refuses, is wrong or says less.

use expect_test::{Expect, expect};

use super::{check_with_both_compilers, transcript_after};
use crate::support::debugger::Debugger;
use crate::support::program::Program;

fn values() -> Program {
    Program::build("gcc", "values.c", &["-g", "-O0"])
}

#[track_caller]
fn check_c(commands: &str, expected: Expect) {
    expected.assert_eq(&transcript_after(&mut Debugger::on(&values()), "break @inside; run", commands));
}

#[track_caller]
fn check_cpp(mark: &str, commands: &str, expected: Expect) {
    check_with_both_compilers("classes.cpp", mark, commands, expected);
}

#[test]
fn arithmetic_is_that_of_c() {
    check_c(
        r#"print bits.low - 6; print truth + truth; print negative * 3; print enormous / 4; print 1 << 40
           print bits.low = 9; print origin + 1; print greeting == "hello"; print padded != "abc"
           printf "%g %V %hhd\n", 100000, origin, 257
           printf "%ls|%.2ls|%lc\n", wide, &wide[1], 0x3c0"#,
        expect![[r#"
            +print bits.low - 6
            -1
            +print truth + truth
            2
            +print negative * 3
            -15
            +print enormous / 4
            42535295865117307932921825928971026432
            +print 1 << 40
            Cannot shift a 32-bit value by 40; cast it to a wider type first.
            +print bits.low = 9
            Value does not fit in 3 bits.
            +print origin + 1
            Argument to arithmetic operation not a number or boolean.
            +print greeting == "hello"
            1
            +print padded != "abc"
            0
            +printf "%g %V %hhd\n", 100000, origin, 257
            100000 {x = 3, y = 4} 1
            +printf "%ls|%.2ls|%lc\n", wide, &wide[1], 0x3c0
            wide é|id|π
        "#]],
    );
}

#[test]
fn a_choice_has_the_common_type_of_its_branches_and_runs_only_one() {
    check_c(
        "print 1 ? -1 : 0u; print (1 ? 1 : 2.0) / 2; print sizeof (0 ? 1L : 'a'); print 1 ? 2 : number++; print number",
        expect![[r#"
            +print 1 ? -1 : 0u
            4294967295
            +print (1 ? 1 : 2.0) / 2
            0.5
            +print sizeof (0 ? 1L : 'a')
            8
            +print 1 ? 2 : number++
            2
            +print number
            42
        "#]],
    );
}

#[test]
fn variable_length_arrays_have_their_lengths() {
    check_c(
        "print squares; print sizeof squares; whatis squares; print rows[1]; whatis rows",
        expect![[r#"
        +print squares
        {0, 1, 4}
        +print sizeof squares
        12
        +whatis squares
        type = int [3]
        +print rows[1]
        {4, 5, 6}
        +whatis rows
        type = int (*)[3]
    "#]],
    );
}

#[test]
fn a_variable_of_an_outer_frame_is_named_by_its_function() {
    check_c(
        "tbreak give_char; continue; print main::result; print inspect::moved",
        expect![[r#"
        +tbreak give_char
        Temporary breakpoint 2 at 0xADDRESS: file values.c, line 76.
        +continue

        Temporary breakpoint 2, give_char () at values.c:76
        76	KEPT char give_char(void) { USE(0); return letter; }
        +print main::result
        13
        +print inspect::moved
        No frame is currently executing in block inspect.
    "#]],
    );
}

#[test]
fn a_symbol_without_debug_information_needs_a_cast() {
    let program = Program::build("gcc", "values.c", &["-O0"]);
    let commands = "print number; print (int)number; print &number; print *(int *)&primes@2; print (int)per_thread; print count; info locals";
    expect![[r#"
        +print number
        'number' has unknown type; cast it to its declared type
        +print (int)number
        42
        +print &number
        (<data variable, no debug info> *) 0xADDRESS <number>
        +print *(int *)&primes@2
        {2, 3}
        +print (int)per_thread
        17
        +print count
        {<text variable, no debug info>} 0xADDRESS <count>
        +info locals
        No symbol table info available.
    "#]]
    .assert_eq(&transcript_after(&mut Debugger::on(&program), "break inspect; run", commands));
}

#[test]
fn results_in_two_registers_are_whole() {
    let setup = "break give_int128; break give_vector; run; finish; continue; finish";
    expect![[r#"
        +print $1
        -5
        +print $2
        {1, 2.5, 3, 4}
    "#]]
    .assert_eq(&transcript_after(&mut Debugger::on(&values()), setup, "print $1; print $2"));
}

#[test]
fn a_million_elements_print_in_full_and_the_history_keeps_a_part() {
    let output = Debugger::on(&values())
        .run("break @inside; run; print -elements unlimited -- million; set var million[1] = 0; print $1[1]; print $1[999999]")
        .success();
    let elements: Vec<_> = (0..1_000_000).map(|index| (index * 7).to_string()).collect();
    let kept = "$2 = 7\n$3 = <beyond the first MiB, which is all that was kept>\n";
    assert!(output.ends_with(&format!("$1 = {{{}}}\n{kept}", elements.join(", "))));
}

#[test]
fn absurd_expressions_get_one_line() {
    let commands = [
        format!("print {}1{}", "(".repeat(500), ")".repeat(500)),
        format!("print {}1", "1+".repeat(1500)),
        format!("print {}1", "-".repeat(9001)),
        format!("print sizeof({}int{})", "typeof((".repeat(30), ")+1)".repeat(30)),
        "print *primes@0x7fffffffffffffff; x/99999999999x primes; print $c = 1; print $c@2; x/2xw 0"
            .to_owned(),
        r#"printf "%999999999d", 1"#.to_owned(),
    ];
    let transcript =
        transcript_after(&mut Debugger::on(&values()), "break @inside; run", &commands.join("; "));
    let answers: String = transcript.split_inclusive('\n').filter(|line| !line.starts_with('+')).collect();
    expect![[r#"
        The expression is nested more than 100 deep.
        The expression is nested more than 250 deep.
        The expression has more than 4096 tokens.
        4
        Invalid number 9223372036854775807 of repetitions.
        At most 4194304 units can be examined at once; try `dump binary memory'.
        1
        Only values in memory can be extended with '@'.
        Cannot access memory at address 0x0
        A field is at most 10000 wide.
    "#]]
    .assert_eq(&answers);
}

#[test]
fn casts_and_members_follow_dynamic_types() {
    check_cpp(
        "end",
        "print dynamic_cast<Square *>(shape); print dynamic_cast<Both *>(shape); print (Square *)shape; print shape->width
         print reinterpret_cast<Right *>(&both); print square.shade; print long(2.5); print Both::both",
        expect![[r#"
            +print dynamic_cast<Square *>(shape)
            (Square *) 0xADDRESS <square>
            +print dynamic_cast<Both *>(shape)
            (Both *) 0x0
            +print (Square *)shape
            (Square *) 0xADDRESS <square>
            +print shape->width
            4
            +print reinterpret_cast<Right *>(&both)
            (Right *) 0xADDRESS <both>
            +print square.shade
            Request for member 'shade' is ambiguous in type 'Square'; write it as BASE::shade.
            +print long(2.5)
            2
            +print Both::both
            A non-static member of Both has no value without an object.
        "#]],
    );
}

#[test]
fn a_lambda_sees_its_captures_and_the_object_around_it() {
    check_cpp(
        "lambda",
        "print step; print total + 0; print edge; print made; up; print add.step; print add.total = 3",
        expect![[r#"
            +print step
            2
            +print total + 0
            10
            +print edge
            5
            +print made
            6
            +up
            #1  0xADDRESS in Square::visit (this=0xADDRESS <square>, step=2) at classes.cpp:49
            49	        add(made); // @closure
            +print add.step
            2
            +print add.total = 3
            3
        "#]],
    );
}

#[test]
fn members_complete_by_type() {
    check_cpp(
        "method",
        "complete print shape->; complete print ((Both *)0)->; complete print fact; complete print edg; complete print $_st",
        expect![[r#"
            +complete print shape->
            print shape->id
            print shape->sides
            +complete print ((Both *)0)->
            print ((Both *)0)->both
            print ((Both *)0)->left
            print ((Both *)0)->right
            +complete print fact
            print factor
            +complete print edg
            print edge
            +complete print $_st
            print $_streq
            print $_strlen
        "#]],
    );
}

#[test]
fn no_mixture_of_tokens_harms_the_debugger() {
    let tokens: Vec<_> = r#"( ) ( ) [ ] { } , . -> * & - ! ~ + / % << >> < == && ? : :: @ # = ++ sizeof typeof 0 1 -1 1e308 0x7fffffffffffffff
        'a' "s" $ $$9 $v $pc $xmm0 int char long void struct point (char*) (double) (__int128) (point) (int[]) local bits bits.wide
        mixed vector imaginary precise enormous primes matrix squares rows first wild opaque tail count x next $_nth $_strlen"#
        .split_whitespace()
        .collect();
    let mut state = 1u64;
    let mut pick = |count: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % count
    };
    let program = values();
    let mut debugger = Debugger::on(&program);
    let mut command = || {
        let expression: Vec<_> = (0..1 + pick(5)).map(|_| tokens[pick(tokens.len())]).collect();
        format!("{} {}", ["output", "output/x", "output/c", "ptype/o", "x/2"][pick(5)], expression.join(" "))
    };
    let arguments: Vec<_> = (0..10_000).flat_map(|_| ["-ex".to_owned(), command()]).collect();
    let setup = ["-ex".to_owned(), debugger.with_places("break @inside"), "-ex".into(), "run".into()];
    debugger = debugger.flags(setup).flags(arguments);
    let output = debugger.run("print 6 * 7").success();
    assert!(output.ends_with("$1 = 42\n") && !output.contains("panicked"), "{output}");
}

#[test]
fn calls_pass_and_return_every_class_of_value() {
    check_c(
        r#"print count(1, "abc"); print add_all(1, 2, 3, 4, 5, 6, 7, 8, 9, 10); print give_long_double(); print give_complex()
           print add_parts(origin, give_reals(), give_halves(), give_large()); print (int)strlen("four"); print count(1)
           set var greeting = "new"; print mixed.callback(2, greeting); eval "print %d + 1", 2"#,
        expect![[r#"
            +print count(1, "abc")
            4
            +print add_all(1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
            55
            +print give_long_double()
            1.10000000000000000002
            +print give_complex()
            1.5 + -2i
            +print add_parts(origin, give_reals(), give_halves(), give_large())
            96.100000001490116
            +print (int)strlen("four")
            4
            +print count(1)
            Too few arguments in function call.
            +set var greeting = "new"
            +print mixed.callback(2, greeting)
            5
            +eval "print %d + 1", 2
            3
        "#]],
    );
}

#[test]
fn calls_choose_among_overloads_methods_and_operators() {
    check_cpp(
        "closure",
        "print outer::inner::twice(2); print outer::inner::twice(2.0); print shape->sides(); print shape->Shape::sides()
         print scaled(2); print price + tax; print price[1]; print price == tax; print (square.*method)(3)
         print *give_owner().held; print take(depth, price, tax, both); call add(1); print total",
        expect![[r#"
            +print outer::inner::twice(2)
            4
            +print outer::inner::twice(2.0)
            5
            +print shape->sides()
            4
            +print shape->Shape::sides()
            0
            +print scaled(2)
            10
            +print price + tax
            {cents = 155}
            +print price[1]
            2
            +print price == tax
            false
            +print (square.*method)(3)
            15
            +print *give_owner().held
            0
            +print take(depth, price, tax, both)
            157
            +call add(1)
            +print total
            18
        "#]],
    );
}

#[test]
fn a_parameter_has_its_value_on_entry_where_the_caller_says() {
    let program = Program::build("g++", "classes.cpp", &["-g", "-O2"]);
    let transcript =
        transcript_after(&mut Debugger::on(&program), "break Square::scaled; run", "print factor@entry");
    assert_eq!(transcript, "+print factor@entry\n3\n");
}
