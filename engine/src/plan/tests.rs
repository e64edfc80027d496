//! Plans against a made-up program, as a table of instructions and a trace of their execution.

use wavebreak_api::{Address, SourceFile, SourceLine};
use wavebreak_inspect::FrameId;

use super::*;

/// Every instruction is one byte long, and functions begin at multiples of 100.
/// An entry is an address, its line (0 for none), whether a statement starts there, and its flow.
type Code = [(u64, u32, bool, Flow)];

/// One executed instruction: its address, the depth of the stack, and whether the lane is active.
type Trace = [(u64, u64, bool)];

struct Replay<'a> {
    code: &'a Code,
    trace: &'a Trace,
    now: usize,
}

fn frame_of((address, depth, _): (u64, u64, bool)) -> FrameId {
    let cfa = Some(Address::global(0x1000 - 16 * depth));
    FrameId { cfa, function: CodeAddress(address / 100 * 100), inline_depth: 0, in_kernel: false }
}

impl View for Replay<'_> {
    fn pc(&self) -> CodeAddress {
        CodeAddress(self.trace[self.now].0)
    }

    fn is_active(&self) -> bool {
        self.trace[self.now].2
    }

    fn frame(&self) -> FrameId {
        frame_of(self.trace[self.now])
    }

    fn caller(&self) -> Option<Return> {
        let back = self.trace[self.now..].iter().find(|later| later.1 < self.trace[self.now].1)?;
        Some(Return { address: CodeAddress(back.0), frame: frame_of(*back), from: Some(self.frame()) })
    }

    fn position(&self, address: CodeAddress) -> Position {
        let Some(&(_, line, starts, _)) = self.code.iter().find(|entry| entry.0 == address.0) else {
            return Position::default();
        };
        let file = SourceFile { name: "a.c".into(), path: "/a.c".into() };
        Position {
            function: Some(CodeAddress(address.0 / 100 * 100)),
            kind: CodeKind::WithLines,
            calls: Vec::new(),
            line: (line != 0).then_some(SourceLine { file, line }),
            starts_statement: starts,
            within_statement: !starts,
            on_host: true,
            carries_out_directive: false,
        }
    }

    fn instruction(&self, address: CodeAddress) -> Option<(u64, Flow)> {
        self.code.iter().find(|entry| entry.0 == address.0).map(|entry| (1, entry.3))
    }

    fn after_prologue(&self, entry: CodeAddress) -> CodeAddress {
        entry.plus(1)
    }

    fn region_sites(&self, _enters: bool) -> RegionSites {
        RegionSites::default()
    }
}

/// Returns the index in the trace at which the plan is done, and how often the task stopped on the way.
fn replay(code: &Code, trace: &Trace, start: usize, unit: StepUnit) -> (usize, usize) {
    let mut view = Replay { code, trace, now: start };
    let mut plan = Plan::steps(unit, 1, 0);
    let mut stops = 0;
    loop {
        view.now += match plan.on_stop(&view) {
            Action::Done(_) => return (view.now, stops),
            Action::Step => 1,
            Action::RunTo(sites) => {
                let mut later = trace[view.now + 1..].iter();
                1 + later.position(|step| sites.contains(&CodeAddress(step.0))).expect("a site is reached")
            }
        };
        stops += 1;
    }
}

fn active(trace: &[(u64, u64)]) -> Vec<(u64, u64, bool)> {
    trace.iter().map(|&(address, depth)| (address, depth, true)).collect()
}

#[test]
fn a_loop_on_one_line_costs_one_stop() {
    let code =
        [(0, 1, true, Flow::Next), (1, 1, false, Flow::Branch(CodeAddress(0))), (2, 2, true, Flow::Next)];
    let trace = active(&[(0, 0), (1, 0), (0, 0), (1, 0), (0, 0), (1, 0), (2, 0)]);
    assert_eq!(replay(&code, &trace, 0, StepUnit::LineOver), (6, 1));
}

#[test]
fn next_passes_the_same_place_in_a_recursive_call() {
    let code = [
        (0, 1, true, Flow::Branch(CodeAddress(2))),
        (1, 2, true, Flow::Call(Some(CodeAddress(0)))),
        (2, 3, true, Flow::Unknown),
    ];
    let trace = active(&[(1, 0), (0, 1), (1, 1), (0, 2), (2, 2), (2, 1), (2, 0)]);
    assert_eq!(replay(&code, &trace, 0, StepUnit::LineOver).0, 6);
    assert_eq!(replay(&code, &trace, 0, StepUnit::InstructionOver).0, 6);
}

#[test]
fn step_stops_after_the_prologue_and_later_finishes_the_calling_line() {
    let code = [
        (0, 1, true, Flow::Call(None)),
        (1, 1, false, Flow::Next),
        (2, 2, true, Flow::Next),
        (100, 10, true, Flow::Next),
        (101, 11, true, Flow::Unknown),
    ];
    let trace = active(&[(0, 0), (100, 1), (101, 1), (1, 0), (2, 0)]);
    assert_eq!(replay(&code, &trace, 0, StepUnit::LineInto).0, 2);
    assert_eq!(replay(&code, &trace, 2, StepUnit::LineInto).0, 4);
}

#[test]
fn step_passes_over_a_function_without_lines() {
    let code = [(0, 1, true, Flow::Call(None)), (1, 2, true, Flow::Next)];
    let trace = active(&[(0, 0), (200, 1), (201, 1), (1, 0)]);
    assert_eq!(replay(&code, &trace, 0, StepUnit::LineInto).0, 3);
}

#[test]
fn lines_where_the_lane_is_inactive_are_skipped() {
    let code = [
        (0, 1, true, Flow::Next),
        (1, 2, true, Flow::Next),
        (2, 0, false, Flow::Next),
        (3, 4, true, Flow::Next),
    ];
    let trace = [(0, 0, true), (1, 0, false), (2, 0, false), (3, 0, true)];
    assert_eq!(replay(&code, &trace, 0, StepUnit::LineOver).0, 3);
}

#[test]
fn until_does_not_go_back_to_the_top_of_a_loop() {
    let code =
        [(0, 1, true, Flow::Next), (1, 2, true, Flow::Branch(CodeAddress(0))), (2, 3, true, Flow::Next)];
    let trace = active(&[(1, 0), (0, 0), (1, 0), (2, 0)]);
    assert_eq!(replay(&code, &trace, 0, StepUnit::LineOver).0, 1);
    assert_eq!(replay(&code, &trace, 0, StepUnit::LineForward).0, 3);
}
