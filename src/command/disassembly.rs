//! Machine instructions, of the host and of a GPU.

use anyhow::{Context, Result, bail};
use wavebreak_api::request::Disassemble;
use wavebreak_api::{CodeAddress, CodeRange, Frame, Instruction, SourceLine, SymbolOffset};

use super::arguments::split_format;
use super::{Interpreter, describe};
use crate::text::{Role, Text};

#[derive(Clone, Copy, Default)]
pub struct Style {
    with_source: bool,
    with_bytes: bool,
    /// `<+4>` in place of `<main+4>`.
    within_function: bool,
}

impl Interpreter {
    pub(super) fn selected_pc(&mut self) -> Option<CodeAddress> {
        self.selected_frame().ok().map(|frame| frame.pc)
    }
}

pub fn disassemble(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (modifiers, text) = split_format(text);
    if let Some(unknown) = modifiers.chars().find(|&modifier| !"smrb".contains(modifier)) {
        bail!("Invalid disassembly modifier \"{unknown}\"; there are /s for source and /r for bytes.");
    }
    let range = parse_range(interpreter, text)?;
    let instructions =
        interpreter.call(Disassemble { focus: interpreter.selection.focus(), range: range.clone() })?;
    let function = instructions.first().and_then(|first| first.place.symbol.as_ref());
    interpreter.say(match range {
        CodeRange::Between { start, end } => {
            Text::from(format!("Dump of assembler code from {start} to {end}:"))
        }
        _ => {
            let name = function.map_or("??", |function| &function.name);
            Text::from("Dump of assembler code for function ").with(Role::Function, name).plain(":")
        }
    });
    let style = Style {
        with_source: modifiers.contains(['s', 'm']),
        with_bytes: modifiers.contains(['r', 'b']),
        within_function: matches!(range, CodeRange::Function(_)),
    };
    show(interpreter, &instructions, style)?;
    interpreter.say("End of assembler dump.");
    Ok(())
}

fn parse_range(interpreter: &mut Interpreter, text: &str) -> Result<CodeRange> {
    if text.is_empty() {
        return interpreter.selected_pc().map(CodeRange::Function).context("No frame selected.");
    }
    let mut address =
        |expression: &str| interpreter.address_of(expression.trim()).map(|at| CodeAddress(at.offset));
    let Some((start, end)) = split_at_comma(text) else { return address(text).map(CodeRange::Function) };
    let start = address(start)?;
    let end = match end.trim().strip_prefix('+') {
        Some(length) => start.plus(address(length)?.0),
        None => address(end)?,
    };
    Ok(CodeRange::Between { start, end })
}

/// Splits at the comma that is in no parameter or template argument list.
pub fn split_at_comma(text: &str) -> Option<(&str, &str)> {
    let (mut depth, quoted) = (0usize, super::place::quoted_length(text));
    let comma = text[quoted..].find(|character| {
        match character {
            '(' | '<' => depth += 1,
            ')' | '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == ',' && depth == 0
    })?;
    Some((&text[..quoted + comma], &text[quoted + comma + 1..]))
}

/// Without line information, only the next instruction.
pub fn show_rest_of_line(interpreter: &mut Interpreter, frame: &Frame) -> Result<()> {
    const MOST_SHOWN: usize = 64;
    let range = CodeRange::Around { address: frame.pc, before: 0, after: MOST_SHOWN };
    let instructions =
        interpreter.engine.call(Disassemble { focus: interpreter.selection.focus(), range })?;
    let same_line = |one: &Instruction, next: &Instruction| {
        one.place.source.is_some() && one.place.source == next.place.source
    };
    show(interpreter, instructions.chunk_by(same_line).next().unwrap_or_default(), Style::default())
}

pub fn show(interpreter: &mut Interpreter, instructions: &[Instruction], style: Style) -> Result<()> {
    let pc = interpreter.selected_pc();
    let mut last_source: Option<&SourceLine> = None;
    for instruction in instructions {
        interpreter.check_interrupt()?;
        let source = instruction.place.source.as_ref().filter(|source| style.with_source && source.line > 0);
        if let Some(source) = source.filter(|&source| Some(source) != last_source) {
            if last_source.is_some() {
                interpreter.say("");
            }
            if last_source.is_none_or(|last| last.file != source.file) {
                interpreter.say(Text::styled(Role::File, &source.file.name).plain(":"));
            }
            interpreter.show_source_line(source);
            last_source = Some(source);
        }
        interpreter.say(row(instruction, pc, style));
    }
    Ok(())
}

fn row(instruction: &Instruction, pc: Option<CodeAddress>, style: Style) -> Text {
    let place = &instruction.place;
    let label = match &place.symbol {
        Some(SymbolOffset { offset, .. }) if style.within_function => format!(" <+{offset}>").into(),
        Some(SymbolOffset { name, offset }) => {
            Text::from(" <").with(Role::Function, name).plain(format!("+{offset}>"))
        }
        None => Text::default(),
    };
    let mut row =
        pc_mark(place.address, pc).then(describe::padded_address(place.address)).then(label).plain(":\t");
    if style.with_bytes {
        let bytes: Vec<_> = instruction.bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        row = row.plain(format!("{:20}\t", bytes.join(" ")));
    }
    row.then(text(instruction))
}

pub fn pc_mark(address: CodeAddress, pc: Option<CodeAddress>) -> Text {
    if Some(address) == pc { "=> " } else { "   " }.into()
}

/// The instruction, with the name of where it leads.
pub fn text(instruction: &Instruction) -> Text {
    let target = instruction.target.as_ref().filter(|_| !instruction.text.ends_with('>'));
    Text::from(instruction.text.as_str())
        .then(describe::symbol(target.and_then(|target| target.symbol.as_ref())))
}
