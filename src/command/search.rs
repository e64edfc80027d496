//! Searching memory for a sequence of values.

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::request::{EvaluateBytes, FindSymbolAt, ReadMemory};
use wavebreak_api::{Address, CodeAddress, Space};

use super::arguments::{outermost, split_format};
use super::memory::BYTES_AT_ONCE;
use super::{Interpreter, describe};
use crate::counting::plainly_counted;
use crate::text::{Role, Text};

struct Search {
    start: Address,
    length: u64,
    pattern: Vec<u8>,
    most_matches: usize,
}

pub fn find(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let matches = Search::parse(interpreter, text)?.run(interpreter)?;
    for &address in &matches {
        interpreter.check_interrupt()?;
        let place = interpreter.engine.call(FindSymbolAt { address: CodeAddress(address.offset) })?;
        let symbol = place.filter(|_| address.space == Space::Global).map(|place| place.symbol);
        interpreter.say(Text::styled(Role::Address, address).then(describe::symbol(symbol.as_ref())));
    }
    interpreter.set_convenience("numfound", matches.len());
    match matches.last() {
        Some(last) => {
            interpreter.set_convenience("_", format!("(void *) {last}"));
            interpreter.say(format!("{} found.", plainly_counted(matches.len(), "pattern")));
        }
        None => interpreter.say("Pattern not found."),
    }
    Ok(())
}

impl Search {
    fn parse(interpreter: &mut Interpreter, mut text: &str) -> Result<Search> {
        let mut flags = String::new();
        while text.starts_with('/') {
            let (more, rest) = split_format(text);
            (flags, text) = (flags + more, rest);
        }
        let (count, letters): (String, String) =
            flags.replace('/', "").chars().partition(char::is_ascii_digit);
        let size_of =
            |letter| Ok::<_, anyhow::Error>(1 << "bhwg".find(letter).context("Invalid size granularity.")?);
        let size: Option<usize> = letters.chars().last().map(size_of).transpose()?;

        let arguments: Vec<_> =
            text.split(outermost("()[]{}", |character| character == ',')).map(str::trim).collect();
        let [start, end, values @ ..] = &arguments[..] else { bail!("Missing search parameters.") };
        let start = interpreter.address_of(start)?;
        let length = match end.strip_prefix('+') {
            Some(length) => interpreter.integer(length)?,
            None => {
                let span = interpreter.address_of(end)?.offset.checked_sub(start.offset);
                span.context("Invalid search space, end precedes start.")?.saturating_add(1)
            }
        };
        let mut pattern = Vec::new();
        for &value in values {
            pattern.extend(match size.filter(|_| !value.starts_with('"')) {
                Some(size) => interpreter.address_of(value)?.offset.to_le_bytes()[..size].to_vec(),
                None => interpreter
                    .engine
                    .call(EvaluateBytes { focus: interpreter.selection.focus(), expression: value.into() })?,
            });
        }
        ensure!(!pattern.is_empty(), "Missing search pattern.");
        Ok(Search { start, length, pattern, most_matches: count.parse().unwrap_or(usize::MAX) })
    }

    fn run(&self, interpreter: &mut Interpreter) -> Result<Vec<Address>> {
        let mut matches = Vec::new();
        for offset in (0..self.length).step_by(BYTES_AT_ONCE as usize) {
            interpreter.check_interrupt()?;
            // Each part runs into the next by as much as a match can.
            let length = (BYTES_AT_ONCE + self.pattern.len() as u64 - 1).min(self.length - offset) as usize;
            let address = self.start.plus(offset);
            let bytes = interpreter.engine.call(ReadMemory {
                focus: interpreter.selection.focus(),
                address,
                length,
            })?;
            let found =
                bytes.windows(self.pattern.len()).zip(0..).filter(|(bytes, _)| *bytes == self.pattern);
            matches
                .extend(found.map(|(_, index)| address.plus(index)).take(self.most_matches - matches.len()));
            if matches.len() == self.most_matches {
                break;
            }
            if bytes.len() < length {
                let end = address.plus(bytes.len() as u64);
                interpreter.warn(format!("Unable to access target memory at {end}, halting search."));
                break;
            }
        }
        Ok(matches)
    }
}
