//! The work that each debugger is given, in gdb's language and in lldb's.

/// Commands that newlines separate.
#[derive(Clone, Copy)]
pub struct Script {
    pub gdb: fn(u64) -> String,
    pub lldb: fn(u64) -> String,
}

#[derive(Clone, Copy)]
pub enum Subject {
    /// A mode of `work.c`. For the others, the debugger's start is timed too.
    Work(&'static str),
    Python,
    Ceph,
}

/// What the work costs with no debugger's thinking in it.
#[derive(Clone, Copy)]
pub enum Floor {
    /// One stop at a breakpoint for each unit of size.
    Traps,
    Steps,
    LoopAlone,
}

pub struct Row {
    pub title: &'static str,
    pub goal: &'static str,
    pub subject: Subject,
    pub floor: Option<Floor>,
    pub size: u64,
    /// The peers get less of work that takes them minutes, and their figures are scaled up.
    pub peers_size: u64,
    pub before: Script,
    pub timed: Script,
    /// For both languages.
    pub after: &'static str,
    pub is_right: fn(output: &str, size: u64) -> bool,
}

const NOTHING: Script = Script { gdb: |_| String::new(), lldb: |_| String::new() };
const TO_READY: Script = Script { gdb: |_| "break ready\nrun".into(), lldb: |_| "b ready\nrun".into() };
const INTO_TURNS: Script = Script {
    gdb: |_| "tbreak tick\nrun\nfinish\nnext".into(),
    lldb: |_| "tbreak tick\nrun\nfinish\nnext".into(),
};
const CONTINUE: Script = Script { gdb: |_| "continue".into(), lldb: |_| "continue".into() };

/// Of gdb's `$1 = 7`, or lldb's `(long) 7`.
fn last_value(output: &str) -> Option<u64> {
    let mut values = output.lines().filter(|line| line.starts_with('$') || line.contains("long) "));
    values.next_back()?.rsplit(' ').next()?.parse().ok()
}

pub const ROWS: [Row; 10] = [
    Row {
        title: "Start, break, run, backtrace, print: python3.11-dbg",
        goal: "5x",
        subject: Subject::Python,
        floor: None,
        size: 1,
        peers_size: 1,
        before: NOTHING,
        timed: Script {
            gdb: |_| "break builtin_divmod\nrun\nbacktrace\nprint nargs".into(),
            lldb: |_| "b builtin_divmod\nrun\nbt\nprint nargs".into(),
        },
        after: "print nargs + 0L",
        is_right: |output, _| output.contains("Py_BytesMain") && last_value(output) == Some(2),
    },
    Row {
        title: "The same on ceph-osd",
        goal: "4x, in less memory",
        subject: Subject::Ceph,
        floor: None,
        size: 1,
        peers_size: 1,
        before: NOTHING,
        timed: Script {
            gdb: |_| "break ceph_argparse_need_usage\nrun\nbacktrace\nprint args".into(),
            // lldb stops within three inlined calls.
            lldb: |_| "b ceph_argparse_need_usage\nrun\nbt\nup 3\nframe variable args".into(),
        },
        after: "print (long) (args._M_impl._M_finish - args._M_impl._M_start)",
        is_right: |output, _| output.contains("ceph_osd.cc:") && last_value(output) == Some(2),
    },
    Row {
        title: "20,000 false conditions",
        goal: "10x",
        subject: Subject::Work("turns"),
        floor: Some(Floor::Traps),
        size: 20_000,
        peers_size: 2_000,
        before: Script {
            gdb: |size| format!("tbreak turns\nrun\nbreak tick if turn == {}", size - 1),
            lldb: |size| format!("tbreak turns\nrun\nbreakpoint set -n tick -c 'turn == {}'", size - 1),
        },
        timed: CONTINUE,
        after: "print turn",
        is_right: |output, size| last_value(output) == Some(size - 1),
    },
    Row {
        title: "2,000 `next`",
        goal: "4x",
        subject: Subject::Work("turns"),
        floor: Some(Floor::Traps),
        size: 2_000,
        peers_size: 2_000,
        before: INTO_TURNS,
        timed: Script {
            gdb: |size| "next\n".repeat(size as usize),
            lldb: |size| "next\n".repeat(size as usize),
        },
        after: "print turn",
        // The loop has four lines.
        is_right: |output, size| last_value(output) == Some(size / 4),
    },
    Row {
        title: "`stepi 20000`",
        goal: "3x",
        subject: Subject::Work("turns"),
        floor: Some(Floor::Steps),
        size: 20_000,
        peers_size: 5_000,
        before: INTO_TURNS,
        timed: Script {
            gdb: |size| format!("stepi {size}"),
            lldb: |size| format!("thread step-inst --count {size}"),
        },
        after: "print sum",
        is_right: |output, size| last_value(output).is_some_and(|sum| sum > size),
    },
    Row {
        title: "`next` over a line of 10^6 turns",
        goal: "twice the floor, and 5 ms",
        subject: Subject::Work("one-line"),
        floor: Some(Floor::LoopAlone),
        size: 1_000_000,
        peers_size: 500,
        before: Script {
            gdb: |_| "tbreak one_line\nrun\nnext".into(),
            lldb: |_| "tbreak one_line\nrun\nnext".into(),
        },
        timed: Script { gdb: |_| "next".into(), lldb: |_| "next".into() },
        after: "print turn",
        is_right: |output, size| last_value(output) == Some(size),
    },
    Row {
        title: "1,000 threads: resume and stop",
        goal: "2x",
        subject: Subject::Work("threads"),
        floor: None,
        size: 1_000,
        peers_size: 1_000,
        before: TO_READY,
        timed: CONTINUE,
        after: "print sum",
        is_right: |output, _| last_value(output) == Some(1),
    },
    Row {
        title: "1,000 threads: all backtraces",
        goal: "5x",
        subject: Subject::Work("threads"),
        floor: None,
        size: 1_000,
        peers_size: 1_000,
        before: TO_READY,
        timed: Script { gdb: |_| "thread apply all backtrace".into(), lldb: |_| "bt all".into() },
        after: "",
        is_right: |output, size| output.matches("unused=").count() == size as usize,
    },
    Row {
        title: "Backtrace of 100,000 frames",
        goal: "10x, in 1/4 of the memory",
        subject: Subject::Work("deep"),
        floor: None,
        size: 100_000,
        peers_size: 100_000,
        before: TO_READY,
        timed: Script { gdb: |_| "backtrace".into(), lldb: |_| "bt".into() },
        after: "",
        is_right: |output, size| output.contains(&format!("(depth={size})")),
    },
    Row {
        title: "Print a million ints",
        goal: "30x",
        subject: Subject::Work("array"),
        floor: None,
        size: 1_000_000,
        peers_size: 1_000_000,
        before: Script {
            gdb: |_| "break ready\nrun\nset max-value-size unlimited\nset print elements unlimited".into(),
            lldb: |_| "b ready\nrun".into(),
        },
        timed: Script {
            gdb: |size| format!("print {}", array_of(size)),
            lldb: |size| format!("target variable --show-all-children {}", array_of(size)),
        },
        after: "",
        is_right: |output, size| output.contains(&format!(" {}", size - 1)),
    },
];

fn array_of(size: u64) -> &'static str {
    if size > 1_000_000 { "ten_million" } else { "million" }
}
