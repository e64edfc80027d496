//! The small pieces of syntax that many commands' arguments share.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use regex::Regex;
use wavebreak_api::request::Evaluate;
use wavebreak_api::{PrintOptions, Purpose, Value};

use super::Interpreter;

/// The first word, and the trimmed rest.
pub fn split_first(text: &str) -> (&str, &str) {
    let (word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    (word, rest.trim_start())
}

/// Takes `flag`, such as `-all`, off the front of `text`. Any prefix of it will do.
pub fn take_flag(text: &mut &str, flag: &str) -> bool {
    let (word, rest) = split_first(text);
    let present = word.len() > usize::from(flag.starts_with('-')) && flag.starts_with(word);
    if present {
        *text = rest;
    }
    present
}

/// Splits `/FMT REST`. The format is empty when there is none.
pub fn split_format(text: &str) -> (&str, &str) {
    let Some(text) = text.strip_prefix('/') else { return ("", text) };
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '-').unwrap_or(text.len());
    (&text[..end], text[end..].trim_start())
}

/// A pattern for the separators that are outside quotes and `brackets`, which are pairs such as `()[]`.
pub fn outermost(brackets: &'static str, is_separator: fn(char) -> bool) -> impl FnMut(char) -> bool {
    let (mut quote, mut is_escaped, mut depth) = (None, false, 0usize);
    move |character| {
        match character {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = true,
            _ if quote.is_some() => quote = quote.filter(|&open| open != character),
            '"' | '\'' => quote = Some(character),
            _ if brackets.chars().step_by(2).any(|opener| opener == character) => depth += 1,
            _ if brackets.contains(character) => depth = depth.saturating_sub(1),
            _ => return depth == 0 && is_separator(character),
        }
        false
    }
}

pub fn required<'a>(text: &'a str, what: &str) -> Result<&'a str> {
    ensure!(!text.is_empty(), "Argument required ({what}).");
    Ok(text)
}

/// gdb's booleans. No value means on.
pub fn parse_switch(text: &str) -> Result<bool> {
    let abbreviates = |words: &[&str]| words.iter().any(|word| word.starts_with(text));
    match (abbreviates(&["on", "1", "yes", "enable"]), abbreviates(&["off", "0", "no", "disable"])) {
        _ if text.is_empty() => Ok(true),
        (on, off) if on != off => Ok(on),
        _ => bail!("\"on\" or \"off\" expected."),
    }
}

pub fn on_off(on: bool) -> &'static str {
    if on { "on" } else { "off" }
}

/// A count, of which `unlimited` and 0 are `None`.
pub fn parse_limit(text: &str) -> Result<Option<usize>> {
    if "unlimited".starts_with(required(text, "a number, or \"unlimited\"")?) {
        return Ok(None);
    }
    let limit = text.parse().map_err(|_| anyhow!("\"{text}\" is neither a number nor \"unlimited\"."))?;
    Ok(Some(limit).filter(|&limit| limit > 0))
}

pub fn limit_text(limit: Option<usize>) -> String {
    limit.map_or("unlimited".into(), |limit| limit.to_string())
}

/// The value of the one choice that `text` spells or abbreviates.
pub fn parse_choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T> {
    let abbreviated: Vec<_> = choices.iter().filter(|(name, _)| name.starts_with(text)).collect();
    match (choices.iter().find(|(name, _)| *name == text), &abbreviated[..]) {
        (Some(&(_, value)), _) | (None, &[&(_, value)]) => Ok(value),
        _ => {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            bail!("Undefined item: \"{text}\".  Valid arguments are {}.", names.join(", "))
        }
    }
}

pub fn name_of_choice<T: PartialEq>(value: T, choices: &[(&'static str, T)]) -> &'static str {
    choices.iter().find(|(_, choice)| *choice == value).map_or("", |(name, _)| name)
}

/// A whole argument as a file name, with its quotes removed and `~` expanded.
pub fn parse_path(text: &str) -> Result<PathBuf> {
    let text = unquote(required(text, "a file name")?);
    Ok(match (Path::new(text).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => text.into(),
    })
}

pub fn parse_absolute_path(text: &str) -> Result<PathBuf> {
    Ok(std::path::absolute(parse_path(text)?)?)
}

/// `DIRECTORY:DIRECTORY...`.
pub fn parse_search_path(list: &str) -> Result<Vec<PathBuf>> {
    list.split(':').filter(|name| !name.is_empty()).map(parse_absolute_path).collect()
}

pub fn unquote(text: &str) -> &str {
    let within = |quote| text.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote));
    within('"').or(within('\'')).unwrap_or(text)
}

pub fn parse_regex(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        anyhow!("Invalid regular expression \"{pattern}\": {cause}.")
    })
}

/// Ids as gdb lists them: `1 3-5`. An empty list stands for all.
pub struct IdList(pub Vec<RangeInclusive<u32>>);

impl IdList {
    pub fn contains(&self, id: impl TryInto<u32>) -> bool {
        self.0.is_empty() || id.try_into().is_ok_and(|id| self.0.iter().any(|range| range.contains(&id)))
    }
}

/// Splits a leading list of ids from the command after it.
pub fn split_ids(text: &str) -> (&str, &str) {
    let mut rest = text;
    while rest.starts_with(|c: char| c.is_ascii_digit() || c == '$') {
        rest = split_first(rest).1;
    }
    (text[..text.len() - rest.len()].trim_end(), rest)
}

impl Interpreter {
    /// For the command's own use: no print settings apply, and `--json` does not report it.
    pub(super) fn evaluate_plainly(&self, expression: &str, purpose: Purpose) -> Result<Value> {
        let (focus, options) = (self.selection.focus(), PrintOptions::default());
        Ok(self.engine.call(Evaluate { focus, expression: expression.into(), options, purpose })?)
    }

    /// A number, or an expression that gives one.
    pub(super) fn integer<T: TryFrom<i64>>(&mut self, text: &str) -> Result<T> {
        let number = match text.parse() {
            Ok(number) => number,
            Err(_) => {
                let number = self.evaluate_plainly(text, Purpose::Execute)?.number;
                number.with_context(|| format!("Invalid number \"{text}\"."))? as i64
            }
        };
        T::try_from(number).map_err(|_| anyhow!("The number {number} is out of range."))
    }

    pub(super) fn integer_or<T: TryFrom<i64>>(&mut self, text: &str, default: T) -> Result<T> {
        if text.is_empty() { Ok(default) } else { self.integer(text) }
    }

    /// One id: a number or a convenience variable.
    pub(super) fn id(&mut self, word: &str) -> Result<u32> {
        match word.starts_with('$') {
            true => self.integer(word),
            false => word.parse().map_err(|_| anyhow!("Invalid number \"{word}\".")),
        }
    }

    pub(super) fn ids(&mut self, text: &str) -> Result<IdList> {
        let mut ranges = Vec::new();
        for word in text.split_whitespace() {
            let (first, last) =
                word.split_once('-').filter(|(first, _)| !first.is_empty()).unwrap_or((word, word));
            let range = self.id(first)?..=self.id(last)?;
            ensure!(!range.is_empty(), "Inverted range \"{word}\".");
            ranges.push(range);
        }
        Ok(IdList(ranges))
    }

    /// Sets one of the convenience variables that gdb keeps for scripts, such as `$bpnum`.
    pub(super) fn set_convenience(&mut self, name: &str, value: impl std::fmt::Display) {
        let (expression, options) = (format!("${name} = {value}"), PrintOptions::default());
        // Only Ctrl-C or the engine's end can fail it, and the next request reports those.
        let _ = self.engine.call(Evaluate { focus: None, expression, options, purpose: Purpose::Execute });
    }
}
