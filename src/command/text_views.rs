//! What the layout commands do where there are no panes: print the view once, and never fail.

use anyhow::{Context, Result};
use wavebreak_api::request::Disassemble;
use wavebreak_api::{CodeAddress, CodeRange};

use super::disassembly::{self, Style};
use super::{Interpreter, UiCommand};
use crate::text::{Role, Text};

/// How many lines or instructions are shown on each side of the current one.
const CONTEXT: u32 = 7;

type View = fn(&mut Interpreter) -> Result<()>;

pub fn show(interpreter: &mut Interpreter, command: UiCommand) -> Result<()> {
    let registers: View = |interpreter| interpreter.run("info registers");
    let threads: View = |interpreter| interpreter.run("info threads");
    let views: &[View] = match &command {
        UiCommand::Layout(name) if name == "src" => &[source],
        UiCommand::Layout(name) if name == "asm" => &[instructions],
        UiCommand::Layout(name) if name == "split" => &[source, instructions],
        UiCommand::Layout(name) if name == "regs" => &[registers],
        UiCommand::Layout(name) if name == "gpu" => &[source, threads, registers],
        _ if interpreter.is_typed() => &[|_| anyhow::bail!("There are no panes at the plain prompt.")],
        _ => &[],
    };
    for view in views {
        if let Err(error) = view(interpreter) {
            interpreter.say(Text::styled(Role::Note, format!("[{error:#}]")));
        }
    }
    Ok(())
}

fn source(interpreter: &mut Interpreter) -> Result<()> {
    let current =
        interpreter.selected_frame().ok().map(|frame| frame.source.context("No source here.")).transpose()?;
    let centre = current.clone().map_or_else(|| interpreter.default_line(), Ok)?;
    let lines = interpreter.source_lines(&centre.file)?;
    interpreter.say(Text::styled(Role::File, &centre.file.name).plain(":"));
    for (text, number) in lines.iter().zip(1..).filter(|(_, number)| centre.line.abs_diff(*number) <= CONTEXT)
    {
        let mark = if current.is_some() && number == centre.line { "=>" } else { "  " };
        interpreter.say(format!("{mark} {number}\t{text}"));
    }
    Ok(())
}

fn instructions(interpreter: &mut Interpreter) -> Result<()> {
    let range = match interpreter.selected_pc() {
        Some(address) => CodeRange::Around { address, before: CONTEXT as usize, after: CONTEXT as usize + 1 },
        None => {
            let address = CodeAddress(interpreter.address_of("main")?.offset);
            CodeRange::Around { address, before: 0, after: 2 * CONTEXT as usize + 1 }
        }
    };
    let instructions = interpreter.call(Disassemble { focus: interpreter.selection.focus(), range })?;
    disassembly::show(interpreter, &instructions, Style::default())
}
