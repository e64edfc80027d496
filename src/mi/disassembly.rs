//! `-data-disassemble`.

use anyhow::{Context, Result, bail};
use wavebreak_api::request::{Disassemble, FindLineCode};
use wavebreak_api::{CodeAddress, CodeRange, Instruction, PlaceSpec};

use super::Handler::Answers;
use super::record::padded;
use super::{Call, Commands, Fields, Server};
use crate::protocol::hexadecimal;

pub const COMMANDS: Commands = &[("data-disassemble", Answers(disassemble))];

const USAGE: &str =
    "-s START -e END | -a ADDRESS | -f FILE -l LINE [-n COUNT] [--source] [--opcodes KIND] [-- MODE]";

fn disassemble(server: &mut Server, mut call: Call) -> Result<Fields> {
    let range = take_range(server, &mut call)?;
    let limit =
        call.take_number::<isize>("-n")?.and_then(|count| count.try_into().ok()).unwrap_or(usize::MAX);
    let opcodes = match call.take_value("--opcodes")?.as_deref() {
        None | Some("none") => false,
        Some("bytes" | "display") => true,
        Some(_) => bail!("The --opcodes option takes none, bytes or display."),
    };
    let source = call.take_flag("--source");
    let (with_source, with_bytes) = match call.at_most_one(USAGE)? {
        None | Some("0") => (source, opcodes),
        Some("1" | "4") => (true, false),
        Some("2") => (false, true),
        Some("3" | "5") => (true, true),
        Some(_) => return call.misused(USAGE),
    };
    let mut instructions = server.session.engine.call(Disassemble { focus: call.focus, range })?;
    instructions.truncate(limit);
    let listed = |name, run: &[Instruction]| {
        Fields::new().tuples(name, run.iter().map(|one| describe(one, with_bytes)))
    };
    if !with_source || instructions.iter().all(|instruction| instruction.place.source.is_none()) {
        return Ok(listed("asm_insns", &instructions));
    }
    let lines = instructions.chunk_by(|one, next| one.place.source == next.place.source).map(|run| {
        let line = run[0].place.source.as_ref();
        let line = line.map(|source| Fields::new().text("line", source.line).and(server.file(&source.file)));
        Fields::new().tuple("src_and_asm_line", line.unwrap_or_default().and(listed("line_asm_insn", run)))
    });
    Ok(Fields::new().field_list("asm_insns", lines))
}

fn take_range(server: &Server, call: &mut Call) -> Result<CodeRange> {
    let viewpoint = server.session.viewpoint(call.focus);
    let mut address = |option| -> Result<_> {
        let address =
            call.take_value(option)?.map(|expression| viewpoint.address_of(&expression)).transpose()?;
        Ok(address.map(|address| CodeAddress(address.offset)))
    };
    match (
        address("-s")?.zip(address("-e")?),
        address("-a")?,
        call.take_value("-f")?.zip(call.take_number("-l")?),
    ) {
        (Some((start, end)), None, None) => Ok(CodeRange::Between { start, end }),
        (None, Some(address), None) => Ok(CodeRange::Function(address)),
        (None, None, Some((file, line))) => {
            let code = server
                .session
                .engine
                .call(FindLineCode { focus: call.focus, place: PlaceSpec::Line { file, line } })?;
            // A line may be compiled for both sides.
            let on_gpu = call.focus.is_some_and(|focus| focus.task.is_wave());
            let code = code.iter().find(|code| code.start.on_gpu == on_gpu).or(code.first());
            Ok(CodeRange::Function(code.context("That line has no code.")?.start.address))
        }
        _ => call.misused(USAGE),
    }
}

fn describe(Instruction { place, bytes, text, .. }: &Instruction, with_bytes: bool) -> Fields {
    let bytes = with_bytes.then(|| hexadecimal(bytes, " "));
    Fields::new()
        .text("address", padded(place.address))
        .maybe("func-name", place.symbol.as_ref().map(|symbol| &symbol.name))
        .maybe("offset", place.symbol.as_ref().map(|symbol| symbol.offset))
        .maybe("opcodes", bytes)
        .text("inst", text)
}
