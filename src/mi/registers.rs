//! `-data-` for registers, which are numbered in the order of the thread's or wave's own list.

use anyhow::{Context, Result, bail};
use wavebreak_api::request::ReadRegisters;
use wavebreak_api::{Purpose, Register};

use super::Handler::Answers;
use super::call::number;
use super::{Call, Commands, Fields, Server};

pub const COMMANDS: Commands = &[
    ("data-list-changed-registers", Answers(list_changed)),
    ("data-list-register-names", Answers(list_names)),
    ("data-list-register-values", Answers(list_values)),
    ("data-write-register-values", Answers(write_values)),
];

/// As they were when changes were last asked for.
#[derive(Default)]
pub struct Snapshot(Vec<Register>);

fn read(server: &Server, call: &Call) -> Result<Vec<Register>> {
    Ok(server.session.engine.call(ReadRegisters { focus: call.focus.context("No registers.")? })?)
}

/// Those that `words` number or, without any, all.
fn chosen<'a>(registers: &'a [Register], words: &[&str]) -> Result<Vec<(usize, &'a Register)>> {
    let find = |word: &&str| {
        let index: usize = number(word, "a register's number")?;
        Ok((index, registers.get(index).with_context(|| format!("There is no register {word}."))?))
    };
    if words.is_empty() {
        Ok(registers.iter().enumerate().collect())
    } else {
        words.iter().map(find).collect()
    }
}

fn list_names(server: &mut Server, call: Call) -> Result<Fields> {
    let registers = if call.focus.is_some() { read(server, &call)? } else { Vec::new() };
    let chosen = chosen(&registers, &call.operands())?;
    Ok(Fields::new().texts("register-names", chosen.iter().map(|(_, register)| &register.name)))
}

fn list_changed(server: &mut Server, call: Call) -> Result<Fields> {
    let registers = read(server, &call)?;
    let mut changed = chosen(&registers, &call.operands())?;
    changed.retain(|&(index, now)| {
        server.last_registers.0.get(index).is_none_or(|before| before.bytes != now.bytes)
    });
    let fields = Fields::new().texts("changed-registers", changed.iter().map(|(index, _)| index));
    server.last_registers = Snapshot(registers);
    Ok(fields)
}

fn list_values(server: &mut Server, mut call: Call) -> Result<Fields> {
    let skips_unavailable = call.take_flag("--skip-unavailable");
    let [format, numbers @ ..] = &call.operands()[..] else { return call.misused("FORMAT [NUMBER...]") };
    let format = match *format {
        "N" => None,
        "r" => Some('z'),
        "x" | "z" | "o" | "t" | "d" | "u" => format.chars().next(),
        _ => bail!("The format must be one of x, z, o, t, d, u, r and N."),
    };
    let (viewpoint, registers) =
        (server.session.viewpoint(call.focus).formatted(format), read(server, &call)?);
    let mut chosen = chosen(&registers, numbers)?;
    chosen.retain(|(_, register)| !skips_unavailable || register.bytes.is_some());
    let describe = |(index, register): (usize, &Register)| {
        let value = viewpoint.evaluate(&format!("${}", register.name), Purpose::Observe);
        let text = value.map_or_else(|error| format!("<{error}>"), |value| value.text);
        Fields::new().text("number", index).text("value", text)
    };
    Ok(Fields::new().tuples("register-values", chosen.into_iter().map(describe)))
}

fn write_values(server: &mut Server, call: Call) -> Result<Fields> {
    let operands = call.operands();
    let (pairs @ [_, ..], []) = operands.get(1..).unwrap_or_default().as_chunks() else {
        return call.misused("FORMAT NUMBER VALUE...");
    };
    let (viewpoint, registers) = (server.session.viewpoint(call.focus), read(server, &call)?);
    for &[number, value] in pairs {
        viewpoint.assign(&format!("${}", chosen(&registers, &[number])?[0].1.name), value)?;
    }
    Ok(Fields::new())
}
