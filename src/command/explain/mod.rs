//! A whole dispatch at a glance, and why it has faulted or hangs.
//!
//! Each view has a function from its reply to lines of text, for panes and reports as well as commands.

mod overview;
pub mod wording;

use anyhow::Result;
use wavebreak_api::request::{MergeStacks, SummariseWaves};

pub use overview::{stack_lines, wave_lines};

use super::Interpreter;
use super::entry::{Area, Command};
use crate::text::Text;

pub const AREA: Area =
    Area { name: "explaining", title: "Overviews, faults and hangs", commands: COMMANDS, settings: &[] };

const COMMANDS: &[Command] = &[
    Command::new("waves", "", waves).help(
        "Group the waves by kernel, stack and state, the rarest group first.\n\
         `(0-23,0,0)/1-3` is waves 1 to 3 of those work-groups. Each group names a thread to select.",
    ),
    Command::new("stacks", "", stacks)
        .help("Merge the stacks of all host threads and waves into one tree, with counts."),
];

impl Interpreter {
    fn say_lines(&mut self, lines: Vec<Text>) {
        lines.into_iter().for_each(|line| self.say(line));
    }
}

fn waves(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    let dispatches = interpreter.call(SummariseWaves {})?;
    interpreter.say_lines(wave_lines(&dispatches));
    Ok(())
}

fn stacks(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    let nodes = interpreter.call(MergeStacks {})?;
    interpreter.say_lines(stack_lines(&nodes));
    Ok(())
}
