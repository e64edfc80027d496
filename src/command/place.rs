//! Places in the code as gdb's users write them.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use regex::Regex;
use wavebreak_api::{PlaceSpec, SourceLine};

use super::Interpreter;
use super::arguments::{split_first, unquote};

/// A name in quotes. Within single ones, `''` stands for one.
const QUOTED: &str = r#"'(?:[^']|'')*'|"[^"]*""#;

impl Interpreter {
    /// No text means the selected frame's pc.
    pub(super) fn place(&mut self, text: &str) -> Result<PlaceSpec> {
        if text.is_empty() {
            let frame = self.selected_frame().ok().context("No default breakpoint location now selected.")?;
            return Ok(PlaceSpec::Address { expression: frame.pc.to_string() });
        }
        parse(text, || self.default_line())
    }
}

/// `current` is asked for only by a bare line number or an offset.
pub fn parse(text: &str, current: impl FnOnce() -> Result<SourceLine>) -> Result<PlaceSpec> {
    if let Some(expression) = text.strip_prefix('*') {
        return Ok(PlaceSpec::Address { expression: expression.trim().into() });
    }
    let (file, target) =
        match text.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_alphabetic)) {
            true => split_explicit(text)?,
            false => split_at_colon(unquote(text)),
        };
    let (file, target) = (file.map(without_quotes), without_quotes(target));
    if target.is_empty() {
        bail!("A function or line must follow the file in \"{text}\".");
    }
    if !target.starts_with(|c: char| c.is_ascii_digit() || c == '+' || c == '-') {
        return Ok(PlaceSpec::Function { name: target, file });
    }
    if target.starts_with("0x") {
        bail!("An address needs a star: write \"*{target}\".");
    }
    let number: i32 = target.parse().ok().with_context(|| format!("Malformed line number \"{target}\"."))?;
    let is_offset = target.starts_with(['+', '-']);
    let (file, base) = match file {
        Some(file) => (file, 0),
        None => current().map(|current| (current.file.name, if is_offset { current.line } else { 0 }))?,
    };
    Ok(PlaceSpec::Line { file, line: base.saturating_add_signed(number).max(1) })
}

/// A place as a command takes it. No name, whatever it holds, can pass for more of the command.
pub fn typed(place: &PlaceSpec) -> String {
    let file_name = |file: &str| {
        let is_plain = file.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c));
        if is_plain && !file.starts_with('-') { file.into() } else { quoted(file) }
    };
    match place {
        PlaceSpec::Line { file, line } => format!("{}:{line}", file_name(file)),
        PlaceSpec::Function { name, file } => {
            let is_plain = name.starts_with(|c: char| c.is_alphabetic() || "_:~".contains(c))
                && !name.contains(|c: char| c.is_whitespace() || ",'\"".contains(c));
            match (file, is_plain) {
                (None, true) => name.clone(),
                (None, false) => quoted(name),
                (Some(file), true) => format!("{}:{name}", file_name(file)),
                (Some(file), false) => format!("{}:{}", quoted(file), quoted(name)),
            }
        }
        PlaceSpec::Address { .. } => place.to_string(),
    }
}

pub fn quoted(name: &str) -> String {
    format!("'{}'", name.replace('\'', "''"))
}

fn without_quotes(text: &str) -> String {
    let text = text.trim();
    match text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        Some(name) => name.replace("''", "'"),
        None => unquote(text).into(),
    }
}

/// How much of `text` is a place's opening `'NAME'` or `'FILE':'NAME'`, where no keyword or comma counts.
pub fn quoted_length(text: &str) -> usize {
    static OPENING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("^(?:{QUOTED})(?::(?:{QUOTED}))?")).unwrap());
    OPENING.find(text).map_or(0, |found| found.end())
}

/// Splits after a quoted file, or before a line number, or else at the first colon that is not half of a
/// `::` nor in an ABI tag.
fn split_at_colon(text: &str) -> (Option<&str>, &str) {
    static FILE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"(?s)^(?:({QUOTED}):([^:].*)|(.*[^:]):\s*(\d+))$")).unwrap());
    if let Some((_, [file, target])) = FILE.captures(text).map(|found| found.extract()) {
        return (Some(file), target);
    }
    let is_single = |at: usize| !text[..at].ends_with(':') && !text[at + 1..].starts_with(':');
    match text.match_indices(':').find(|&(at, _)| is_single(at) && !text[..at].ends_with("[abi")) {
        Some((at, _)) => (Some(&text[..at]), &text[at + 1..]),
        None => (None, text),
    }
}

/// gdb's `-source FILE -line N` and `-function NAME`.
fn split_explicit(mut text: &str) -> Result<(Option<&str>, &str)> {
    let (mut file, mut target) = (None, "");
    while !text.is_empty() {
        let (option, rest) = split_first(text);
        if "-qualified".starts_with(option) {
            text = rest;
            continue;
        }
        let (value, rest) = rest.split_at(rest.find(" -").unwrap_or(rest.len()));
        match option {
            _ if "-source".starts_with(option) => file = Some(value),
            _ if "-function".starts_with(option) || "-line".starts_with(option) => target = value,
            _ => bail!("Invalid explicit location argument, \"{option}\"."),
        }
        text = rest.trim_start();
    }
    Ok((file, target))
}

#[cfg(test)]
mod tests {
    use wavebreak_api::SourceFile;

    use super::*;

    fn parsed(text: &str) -> String {
        let file = SourceFile { name: "here.c".into(), path: "/here.c".into() };
        match parse(text, || Ok(SourceLine { file, line: 20 })) {
            Ok(PlaceSpec::Function { name, file }) => format!("{name} in {file:?}"),
            Ok(place) => place.to_string(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn reads_gdbs_forms() {
        assert_eq!(parsed("7"), "here.c:7");
        assert_eq!(parsed("+2"), "here.c:22");
        assert_eq!(parsed("-30"), "here.c:1");
        assert_eq!(parsed("'my file.c':7"), "my file.c:7");
        assert_eq!(parsed("\"a.c:7\""), "a.c:7");
        assert_eq!(parsed("/runs/12:00/a.c:7"), "/runs/12:00/a.c:7");
        assert_eq!(parsed("'12:00.c':run"), "run in Some(\"12:00.c\")");
        assert_eq!(parsed("'Bob''s.c':7"), "Bob's.c:7");
        assert_eq!(parsed("a.cpp:space::run"), "space::run in Some(\"a.cpp\")");
        assert_eq!(parsed("space::name[abi:cxx11](int)"), "space::name[abi:cxx11](int) in None");
        assert_eq!(parsed("* main + 4"), "*main + 4");
        assert_eq!(parsed("-source a.c -line 3"), "a.c:3");
        assert_eq!(parsed("-qualified -function run"), "run in None");
        assert_eq!(parsed("a.c:"), "A function or line must follow the file in \"a.c:\".");
        assert_eq!(parsed("0x1139"), "An address needs a star: write \"*0x1139\".");
        assert_eq!(parsed("a.c:3x"), "Malformed line number \"3x\".");
    }
}
