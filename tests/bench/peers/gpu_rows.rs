//! The GPU rows: what each debugger is told, and what it must answer.

const SOURCE: &str = include_str!("gpu_work.hip");
const WAVES: u64 = 2048;
const STEPS: usize = 30;

pub struct Row {
    pub title: &'static str,
    pub goal: &'static str,
    /// Of `gpu_work.hip`.
    pub mode: &'static str,
    pub size: u64,
    pub script: fn(Speaker) -> Script,
    pub is_right: fn(output: &str, size: u64) -> bool,
}

/// Whom a script is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Speaker {
    Wavebreak,
    Gdb,
}

#[derive(Default)]
pub struct Script {
    pub before: String,
    pub timed: String,
    pub after: &'static str,
}

/// These are timed from a stop to a stop.
pub const STOPS: [Row; 5] = [
    Row {
        title: "2,048 waves: stop at a breakpoint",
        goal: "",
        mode: "waves",
        size: WAVES,
        script: |_| Script {
            before: format!("{}break {}\n", to_launch(), place("first")),
            timed: "continue".into(),
            after: "thread apply all bt",
        },
        is_right: has_all_stacks,
    },
    Row {
        title: "2,048 waves: all stacks, by `thread apply all bt`",
        goal: "10x",
        mode: "waves",
        size: WAVES,
        script: |_| Script { before: to_breakpoint(), timed: "thread apply all bt".into(), after: "" },
        is_right: has_all_stacks,
    },
    Row {
        title: "2,048 waves: all stacks, merged by `stacks`",
        goal: "10x",
        mode: "waves",
        size: WAVES,
        script: |speaker| Script {
            before: to_breakpoint(),
            timed: if speaker == Speaker::Gdb { "thread apply all bt" } else { "stacks" }.into(),
            after: "",
        },
        is_right: |output, size| has_all_stacks(output, size) || has_merged_stacks(output, size),
    },
    Row {
        title: "2,048 waves through a false condition",
        goal: "3x",
        mode: "waves",
        size: WAVES,
        script: |speaker| {
            // GDB can read no variable of a kernel, so it gets a test that costs it nothing.
            let condition = if speaker == Speaker::Gdb { "$_thread < 0" } else { "item < 0" };
            let breakpoints = format!("break {} if {condition}\ntbreak {}\n", place("once"), place("after"));
            Script { before: to_launch() + &breakpoints, timed: "continue".into(), after: "delete\ncontinue" }
        },
        is_right: |output, size| is_done(output, size) && !output.contains("// @once"),
    },
    Row {
        title: "2,048 waves: 30 `next` in one",
        goal: "3x",
        mode: "waves",
        size: WAVES,
        script: |_| Script {
            before: to_breakpoint() + "delete\nset scheduler-locking on\n",
            timed: "next\n".repeat(STEPS),
            after: "",
        },
        // A turn of the loop has three lines.
        is_right: |output, _| output.matches("// @second").count() == STEPS / 3,
    },
];

/// These are timed from the debugger's start to the program's end.
pub const JOBS: [Row; 2] = [
    Row {
        title: "No breakpoints: 500 launches",
        goal: "5%",
        mode: "launches",
        size: 500,
        script: only_run,
        is_right: is_done,
    },
    Row {
        title: "No breakpoints: 300 code objects",
        goal: "5%",
        mode: "modules",
        size: 300,
        script: only_run,
        is_right: is_done,
    },
];

fn only_run(_: Speaker) -> Script {
    Script { timed: "run".into(), ..Script::default() }
}

fn place(mark: &str) -> String {
    let line = SOURCE.lines().position(|line| line.ends_with(&format!("// @{mark}")));
    format!("gpu_work.hip:{}", line.expect("the program has each mark") + 1)
}

fn to_launch() -> String {
    format!("tbreak {}\nrun\n", place("before"))
}

fn to_breakpoint() -> String {
    format!("{}break {}\ncontinue\n", to_launch(), place("first"))
}

fn has_all_stacks(output: &str, waves: u64) -> bool {
    let place = place("first");
    let is_at_breakpoint = |line: &&str| line.starts_with("#0  crowd (") && line.ends_with(&place);
    output.lines().filter(is_at_breakpoint).count() as u64 == waves
}

fn has_merged_stacks(output: &str, waves: u64) -> bool {
    let (count, place) = (format!("{waves} waves"), place("first"));
    output.lines().any(|line| line.replace(',', "").contains(&count) && line.contains(&place))
}

fn is_done(output: &str, size: u64) -> bool {
    output.lines().any(|line| line.trim_end() == format!("done {size}"))
}
