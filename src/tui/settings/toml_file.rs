//! Reads a TOML file as people really save it, and says where it is wrong.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Result, bail};
use regex::{Captures, Regex};
use toml::de::{DeTable, DeValue};

use crate::user_files;

const MOST_BYTES: u64 = 1 << 20;
const MOST_SYNTAX_ERRORS: usize = 5;

/// One `key = value`.
pub struct Entry {
    /// In [`canonical`] form; empty at the top of the file.
    pub section: String,
    /// As written.
    pub key: String,
    value: Option<String>,
    file: String,
    line: usize,
}

impl Entry {
    pub fn text(&self) -> Result<&str> {
        let Some(value) = &self.value else { bail!("expected text in quotes") };
        Ok(value.trim())
    }

    pub fn switch(&self) -> Result<bool> {
        match self.value.as_deref().map(canonical).as_deref() {
            Some("true" | "on" | "yes") => Ok(true),
            Some("false" | "off" | "no") => Ok(false),
            _ => bail!("expected true or false"),
        }
    }

    pub fn problem(&self, error: &anyhow::Error) -> String {
        format!("{}:{}: {}: {error}", self.file, self.line, self.key)
    }
}

/// Names match whatever their case, word separator or side of the Atlantic.
pub fn canonical(name: &str) -> String {
    name.trim().to_lowercase().replace(['_', ' '], "-").replace("color", "colour")
}

/// A file that does not exist has no entries and no problem.
pub fn read(path: &Path, problems: &mut Vec<String>) -> Vec<Entry> {
    match user_files::read_up_to(path, MOST_BYTES).map_err(|error| error.kind()) {
        Ok(bytes) if bytes.len() as u64 > MOST_BYTES => problems.push(format!(
            "{}: is not read: it may hold {} MiB at most",
            path.display(),
            MOST_BYTES >> 20
        )),
        Ok(bytes) => return parse(&path.display().to_string(), &decode(&bytes), problems),
        Err(ErrorKind::NotFound) => {}
        Err(kind) => problems.push(format!("{}: cannot be read: {kind}", path.display())),
    }
    Vec::new()
}

/// The entries in the file's order, without those on a line that is not TOML.
pub fn parse(file: &str, text: &str, problems: &mut Vec<String>) -> Vec<Entry> {
    let mut wrong_lines = BTreeMap::new();
    parse_noting(text, &mut wrong_lines);
    // The parser loses good lines behind some errors, but makes sense of a damaged heading.
    let is_kept =
        |line: &str, number| !wrong_lines.contains_key(&number) || line.trim_start().starts_with('[');
    let kept = text.lines().zip(1..).map(|(line, number)| if is_kept(line, number) { line } else { "" });
    let text = kept.collect::<Vec<_>>().join("\n");
    let table = parse_noting(&text, &mut wrong_lines);
    let reported = wrong_lines.iter().take(MOST_SYNTAX_ERRORS);
    problems.extend(reported.map(|(line, problem)| format!("{file}:{line}: {problem}")));

    let line_at = line_finder(&text);
    let mut entries = Vec::new();
    let mut tables = vec![(String::new(), &table)];
    while let Some((section, table)) = tables.pop() {
        for (key, value) in table {
            let value = match value.get_ref() {
                DeValue::Table(inner) if section.is_empty() => {
                    tables.push((canonical(key.get_ref()), inner));
                    continue;
                }
                DeValue::String(text) => Some(text.to_string()),
                DeValue::Boolean(switch) => Some(switch.to_string()),
                DeValue::Integer(number) => Some(number.to_string()),
                _ => None,
            };
            let line = line_at(key.span().start);
            entries.push(Entry {
                section: section.clone(),
                key: key.to_string(),
                value,
                file: file.into(),
                line,
            });
        }
    }
    entries.retain(|entry| !wrong_lines.contains_key(&entry.line));
    entries.sort_by_key(|entry| entry.line);
    entries
}

/// Notes the first error of each line, by its number.
fn parse_noting<'a>(text: &'a str, wrong_lines: &mut BTreeMap<usize, String>) -> DeTable<'a> {
    let (table, errors) = DeTable::parse_recoverable(text);
    let (lines, line_at) = (text.lines().collect::<Vec<_>>(), line_finder(text));
    for error in errors {
        let line = line_at(error.span().map_or(0, |span| span.start));
        wrong_lines.entry(line).or_insert_with(|| {
            let written = lines.get(line - 1).copied().unwrap_or_default();
            let key: String = written.split('=').next().unwrap_or_default().trim().chars().take(40).collect();
            format!("{key}: {}", error.message())
        });
    }
    table.into_inner()
}

/// Gives the number of the line that an offset is in.
fn line_finder(text: &str) -> impl Fn(usize) -> usize {
    let ends: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    move |offset| 1 + ends.partition_point(|&end| end < offset)
}

/// Undoes what editors and word processors do to plain text.
fn decode(bytes: &[u8]) -> String {
    let text = user_files::from_utf16(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes).into_owned());
    let text = text.replace(['\u{feff}', '\u{200b}', '\x1a'], "").replace("\r\n", "\n").replace('\r', "\n");
    let text = text.replace(['“', '”'], "\"").replace(['‘', '’'], "'").replace('\u{a0}', " ");
    let switch = Regex::new(r"(?im)=[ \t]*(true|false)[ \t]*(#.*)?$").expect("the pattern is valid");
    switch.replace_all(&text, |found: &Captures| found[0].to_lowercase()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let text = "\u{feff}Mouse = FALSE\r\n[Keys]\r\nF2 = “zoom”\r\n";
        for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
            let mut problems = Vec::new();
            let entries = parse("config.toml", &decode(&bytes), &mut problems);
            assert_eq!(problems, [""; 0]);
            assert!(!entries[0].switch().unwrap());
            assert_eq!(
                (&*entries[1].section, entries[1].text().unwrap(), entries[1].line),
                ("keys", "zoom", 3)
            );
        }
    }

    #[test]
    fn a_wrong_line_is_named_and_the_rest_is_used() {
        let mut problems = Vec::new();
        let entries = parse("config.toml", "ascii = true\ntheme = dark\nmouse = false\n", &mut problems);
        assert!(problems[0].starts_with("config.toml:2: theme: "), "{problems:?}");
        assert_eq!(entries.iter().map(|entry| &entry.key).collect::<Vec<_>>(), ["ascii", "mouse"]);
    }
}
