//! What a user or an editor sends. The first byte of an input picks the program whose core is open.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::mpsc;
use std::{fs, io};

use wavebreak::front_ends;
use wavebreak_api::request::{DescribeType, Evaluate, ListChildren};
use wavebreak_api::{PrintOptions, Purpose, TypeDetail, Window};
use wavebreak_engine::Engine;

use super::confinement::confined;
use super::stage::Visit;

const OPEN_CORE: &str = "core-file core\n";
const LONGEST_SEED: usize = 2000;
const ESCAPE: char = '\x1b';

fn visit(input: &[u8], session: fn(Visit, &[u8]) -> bool) -> bool {
    let input = input.to_vec();
    confined(move || input.split_first().is_some_and(|(&choice, rest)| session(Visit::new(choice), rest)))
}

pub fn commands(input: &[u8]) -> bool {
    visit(input, |visit, lines| {
        front_ends::commands(Engine::of(visit), &[OPEN_CORE, &String::from_utf8_lossy(lines)].concat()) > 1
    })
}

pub fn expressions(input: &[u8]) -> bool {
    visit(input, |visit, text| {
        let (focus, engine) = (Some(visit.focus()), Engine::of(visit));
        let (expression, options) = (|| String::from_utf8_lossy(text).into(), PrintOptions::default);
        let value = engine.call(Evaluate {
            focus,
            expression: expression(),
            options: options(),
            purpose: Purpose::Print,
        });
        let ty = engine.call(DescribeType { focus, expression: expression(), detail: TypeDetail::Layout });
        if value.is_ok() {
            let window = Window { first: 1, limit: 3 };
            let _ = engine.call(ListChildren { focus, expression: expression(), window, options: options() });
        }
        value.is_ok() || ty.is_ok()
    })
}

pub fn mi(input: &[u8]) -> bool {
    visit(input, |visit, lines| {
        let sent = as_text(front_ends::mi(Engine::of(visit), [OPEN_CORE.as_bytes(), lines].concat()));
        for record in sent.lines() {
            let after_token = record.trim_start_matches(|c: char| c.is_ascii_digit());
            assert!(
                record == "(gdb) " || after_token.starts_with(['^', '*', '=', '~', '@', '&']),
                "{record:?}"
            );
        }
        sent.matches("^done").count() > 1
    })
}

/// Lines that start with a brace get their header, which would hardly ever fit a mutated message.
pub fn dap(input: &[u8]) -> bool {
    const FIRST: [&[u8]; 3] = [
        br#"{"seq":1,"type":"request","command":"initialize"}"#,
        br#"{"seq":2,"type":"request","command":"attach","arguments":{"coreFile":"core"}}"#,
        br#"{"seq":3,"type":"request","command":"stackTrace","arguments":{"threadId":1}}"#,
    ];
    /// The end of the input would overtake the work before it, and this does not.
    const LAST: &[u8] = br#"{"seq":4,"type":"request","command":"modules"}"#;
    visit(input, |visit, lines| {
        let framed = |line: &[u8]| match line.starts_with(b"{") {
            true => [format!("Content-Length: {}\r\n\r\n", line.len()).as_bytes(), line].concat(),
            false => line.to_vec(),
        };
        let first = FIRST.into_iter().filter(|_| !lines.starts_with(b"\n"));
        let messages = first.chain(lines.split_inclusive(|&byte| byte == b'\n')).chain([LAST]);
        let sent = as_text(front_ends::dap(Engine::of(visit), messages.flat_map(framed).collect()));
        sent.matches(r#""success":true"#).count() > FIRST.len() + 1
    })
}

fn as_text(sent: anyhow::Result<Vec<u8>>) -> String {
    let text = String::from_utf8(sent.unwrap()).unwrap();
    assert!(!text.contains(ESCAPE), "{text:?}");
    text
}

/// Seeds for the link: what would travel on it for the commands in a directory of seeds.
pub fn write_link_seeds(seeds: &Path) -> io::Result<()> {
    let mut messages = BTreeSet::new();
    for seed in fs::read_dir(seeds.join("commands"))? {
        let input = fs::read_to_string(seed?.path())?;
        messages.extend(confined(move || {
            let (heard, overheard) = mpsc::channel();
            let visit = Visit::new(input.as_bytes()[0]).overheard_by(heard);
            front_ends::commands(Engine::of(visit), &[OPEN_CORE, &input[1..]].concat());
            overheard.try_iter().filter(|message| message.len() <= LONGEST_SEED).collect::<Vec<_>>()
        }));
    }
    messages
        .iter()
        .enumerate()
        .try_for_each(|(number, message)| fs::write(seeds.join(format!("link/{number}")), message))
}
