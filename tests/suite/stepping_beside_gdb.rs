//! wavebreak and gdb step through the same programs, ours and real ones, and must agree at each stop on
//! the pc, the frames, their arguments and the locals. docs/from-rocgdb.md lists the exceptions.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use regex::Regex;

use crate::support::debugger::WAVEBREAK;
use crate::support::process::{run, with_rocm};
use crate::support::program::Program;

const SEPARATOR: &str = "=====";
const OPTIMIZED_OUT: &str = "<optimized out>";
const MOST_REPORTED: usize = 8;

/// Goes to a function, then moves by each letter: `n` is next, `s` step, `f` finish, `u` until, `i` stepi.
type Walk<'a> = (&'a str, &'a str);

struct Comparison<'a> {
    /// Makes the command line of a debugger.
    command: fn(&str) -> Command,
    program: &'a Path,
    arguments: &'a [&'a str],
    walks: &'a [Walk<'a>],
    /// Each with the last line on which it may be uninitialised.
    locals: &'a [(&'a str, usize)],
    /// Where gdb loses arguments that we work out from the call. They must be what they were on entry.
    recovers_arguments_of: Option<&'a str>,
    /// Where we and gdb are after the last motion, if that is meant to differ.
    parting: Option<[&'a str; 2]>,
}

/// Values by what they belong to, such as `#1 main count`, and likewise each frame's place.
type Stop = BTreeMap<String, String>;

impl Comparison<'_> {
    #[track_caller]
    fn check(&self) {
        let motions: Vec<_> = self.walks.iter().flat_map(motions).collect();
        let [mut ours, mut theirs] = [WAVEBREAK, "gdb"].map(|debugger| self.stops(debugger, &motions));
        if let Some(parting) = self.parting {
            assert_eq!([&mut ours, &mut theirs].map(|stops| stops.pop().unwrap()["#0"].clone()), parting);
        }
        let (mut on_entry, mut differences) = (Stop::new(), Vec::new());
        for (index, (ours, theirs)) in ours.iter().zip(&theirs).enumerate() {
            for key in ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key))) {
                let [our, their] = [ours, theirs].map(|stop| stop.get(key).map_or("nothing", String::as_str));
                let argument = key.split_once(' ').map(|(_level, argument)| argument);
                let recovered = argument.filter(|it| it.split(' ').next() == self.recovers_arguments_of);
                if without_addresses(our) == without_addresses(their) {
                    if let Some(argument) = recovered {
                        on_entry.entry(argument.into()).or_insert(our.into());
                    }
                } else if their != OPTIMIZED_OUT
                    || recovered.and_then(|argument| on_entry.get(argument)).is_none_or(|value| value != our)
                {
                    let motion = format!("stop {index} ({})", motions[index].replace('\n', "; "));
                    differences.push(format!("{motion}: {key:.80} is {our:.80}, in gdb {their:.80}"));
                }
            }
        }
        let first = differences[..differences.len().min(MOST_REPORTED)].join("\n");
        assert!(first.is_empty(), "{} differences in {:?}:\n{first}", differences.len(), self.program);
    }

    /// What a debugger shows after each motion.
    fn stops(&self, debugger: &str, motions: &[String]) -> Vec<Stop> {
        let mut debugger = (self.command)(debugger);
        debugger.env("LC_ALL", "C.UTF-8").env("PYTHONHASHSEED", "0").env_remove("DEBUGINFOD_URLS");
        debugger.args(["-nx", "--batch", "-iex", "set auto-load off"]);
        let separator = format!(r"echo {SEPARATOR}\n");
        let mut questions =
            vec![separator.clone(), "backtrace 8".into(), r#"printf "pc = %lx\n", $pc"#.into()];
        questions.extend(
            self.locals.iter().map(|(name, _)| format!("info locals -q ^{name}$")).chain([separator]),
        );
        for motion in motions {
            let commands = motion.lines().chain(questions.iter().map(String::as_str));
            debugger.args(commands.flat_map(|command| ["-ex", command]));
        }
        let output = run(debugger.arg("--args").arg(self.program).args(self.arguments)).output;
        let stops: Vec<_> = output.split(SEPARATOR).skip(1).step_by(2).map(|text| self.parse(text)).collect();
        let reached = stops.iter().take_while(|stop| stop.contains_key("#0")).count();
        assert_eq!(reached, motions.len(), "{:?} ended early", debugger.get_args().next());
        stops
    }

    fn parse(&self, text: &str) -> Stop {
        static FRAME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^(#\d) +(0x\w+ in )?(.*?) \((\w+[=@].*)?\)( at \S+| from \S+)?$").unwrap()
        });
        let mut stop = Stop::new();
        for frame in FRAME.captures_iter(text) {
            let part = |index| frame.get(index).map_or("", |part| part.as_str());
            let (level, function) = (part(1), part(3));
            stop.insert(level.into(), format!("{}{function}{}", part(2), part(5)));
            stop.extend(
                arguments(part(4)).map(|(name, value)| (format!("{level} {function} {name}"), value)),
            );
        }
        let line = stop.get("#0").and_then(|place| place.rsplit(':').next()?.parse().ok()).unwrap_or(0);
        let is_sure =
            |name| name == "pc" || self.locals.iter().any(|local| local.0 == name && local.1 < line);
        for (name, value) in text.lines().filter_map(|line| line.split_once(" = ")) {
            // gdb lists some locals of an inlined call a second time, as optimized out.
            if is_sure(name) && value != OPTIMIZED_OUT {
                stop.entry(name.into()).or_insert(value.into());
            }
        }
        stop
    }
}

fn motions((function, letters): &Walk) -> Vec<String> {
    let command = |letter| match letter {
        'n' => "next",
        's' => "step",
        'f' => "finish",
        'u' => "until",
        'i' => "stepi",
        other => panic!("{other} is no motion"),
    };
    [format!("tbreak {function}\nrun")]
        .into_iter()
        .chain(letters.chars().map(command).map(String::from))
        .collect()
}

/// Without the values on entry that gdb adds.
fn arguments(list: &str) -> impl Iterator<Item = (&str, String)> {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:^|, )(\w+(?:@entry)?)=(?:\w+@entry=)?").unwrap());
    let names = NAME.captures_iter(list).map(|found| found.get(1).unwrap().as_str());
    let values = NAME.split(list).skip(1).map(|value| value.replace("<main(int, char**)>", "<main>"));
    names.zip(values).filter(|(name, _)| !name.ends_with("@entry"))
}

/// Addresses on the stack and in mapped memory depend on the environment, which each debugger adds to.
fn without_addresses(value: &str) -> String {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^@?0x7ff[0-9a-f]{9}\b").unwrap());
    ADDRESS.replace(value, "ADDRESS").into()
}

fn compare_own(compiler: &str, level: &str) {
    let program = Program::build(compiler, "stepping.cpp", &["-g", level]);
    Comparison {
        command: |debugger| with_rocm(debugger),
        program: &program.path,
        arguments: &[],
        walks: &[
            ("main", "nnnnnn"),
            ("sort", "ssssssssssssssssssssnnnnuunnf"),
            ("gather", "snsnsnsniiinnnnn"),
            ("depth", "ssssssfnn"),
        ],
        locals: &["kept", "end", "i", "total", "turn", "below"].map(|name| (name, program.line(name))),
        recovers_arguments_of: Some("main"),
        parting: None,
    }
    .check();
}

#[test]
fn our_program_from_gcc() {
    ["-O0", "-O1", "-O2", "-O3"].iter().for_each(|level| compare_own("g++", level));
}

#[test]
fn our_program_from_clang() {
    ["-O0", "-O1", "-O2", "-O3"].iter().for_each(|level| compare_own("clang++", level));
}

/// The locals chosen in optimised code have no location until they have a value.
#[test]
fn debians_python() {
    Comparison {
        command: |debugger| Command::new(debugger),
        program: "/usr/bin/python3.11-dbg".as_ref(),
        arguments: &["-I", "-S", "-c", "divmod(7, 2), sorted([3, 1, 2]), hex(99)"],
        walks: &[
            ("builtin_divmod", "ssnsnsssnnsnsnnnsssnsnsnnnfnnnsnsnsn"),
            ("builtin_sorted", "nnsnnsnsnnfnnnsnsnnsnsnsnnnnfnnniiinn"),
            ("PyNumber_ToBase", "nsnsnnnsnsnsnsnnnuunnnnnnnnnnfnnnsns"),
        ],
        locals: &["total_args", "is_meth", "newlist", "i", "result", "opcode", "nargs"].map(|name| (name, 0)),
        recovers_arguments_of: None,
        parting: None,
    }
    .check();
}

/// Optimised C++, whose debug information is in a separate file, compressed.
#[test]
fn debians_gold_linker() {
    let directory = tempfile::tempdir().unwrap();
    let output = directory.path().join("linked");
    let object = run(Command::new("cc").arg("-print-file-name=crtn.o")).success();
    Comparison {
        command: |debugger| Command::new(debugger),
        program: "/usr/bin/ld.gold".as_ref(),
        arguments: &["-shared", object.trim(), "-o", output.to_str().unwrap()],
        walks: &[
            ("gold::queue_initial_tasks", "nnnnnnnnnnnnnnnnnnnn"),
            ("gold::Layout::finalize", "nnsnsnnfnnnnsnnnnnnn"),
            ("gold::Symbol_table::set_dynsym_indexes", "nnnn"),
        ],
        locals: &["load_seg", "phdr_seg", "this_blocker", "thread_count", "symbol_count"]
            .map(|name| (name, 0)),
        recovers_arguments_of: Some("gold::Layout::finalize"),
        // gdb runs past line 2612, which is executed, and out of the inlined call.
        parting: Some([
            "gold::Symbol_table::set_dynsym_indexes at ../../gold/symtab.cc:2612",
            "gold::Layout::finalize at ../../gold/layout.cc:3019",
        ]),
    }
    .check();
}
