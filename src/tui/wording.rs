//! Short forms of names and places, the same in every pane.

use std::path::{Component, Path};

use wavebreak_api::{Breakpoint, Dim3, PlaceSpec, SourceFile, SourceLine, without_signature};

use super::row::{Row, shortened};
use super::settings::Theme;
use crate::command::typed_place;

/// A function's name in at most `width` columns: parameters go first, then template arguments.
pub fn short_function(name: &str, width: usize) -> String {
    let name = name.replace("(anonymous namespace)::", "");
    let name = without_signature(&name);
    if name.len() <= width || name.contains("operator<") {
        return shortened(name, width);
    }
    let mut depth = 0usize;
    let mut short = String::new();
    for character in name.chars() {
        match (character, depth) {
            ('<', 0) => short += "<…>",
            (_, 0) => short.push(character),
            _ => {}
        }
        depth = (depth + usize::from(character == '<')).saturating_sub(usize::from(character == '>'));
    }
    shortened(&short, width)
}

pub fn file_name(file: &SourceFile) -> &str {
    file.name.rsplit('/').next().unwrap_or_default()
}

pub fn short_line(source: &SourceLine) -> String {
    format!("{}:{}", file_name(&source.file), source.line)
}

/// A line as a command takes it.
pub fn typed_line(source: &SourceLine) -> String {
    let is_plain = Path::new(&source.file.name).components().all(|part| matches!(part, Component::Normal(_)));
    let file = if is_plain { source.file.name.clone() } else { source.file.path.display().to_string() };
    typed_place(&PlaceSpec::Line { file, line: source.line })
}

pub fn typed_function(name: &str) -> String {
    typed_place(&PlaceSpec::Function { name: name.into(), file: None })
}

pub fn coordinates([x, y, z]: Dim3) -> String {
    format!("{x},{y},{z}")
}

/// `●` set, `◌` waiting for its code to be loaded, `○` disabled.
pub fn breakpoint_mark<'a>(breakpoints: impl Iterator<Item = &'a Breakpoint>, theme: &Theme) -> Row {
    let strongest =
        breakpoints.map(|breakpoint| (breakpoint.spec.enabled, !breakpoint.locations.is_empty())).max();
    match strongest {
        Some((true, true)) => Row::of('●', theme.breakpoint),
        Some((true, false)) => Row::of('◌', theme.breakpoint),
        Some((false, _)) => Row::of('○', theme.faint),
        None => Row::default().plain(' '),
    }
}

pub fn current_mark(is_current: bool, theme: &Theme) -> Row {
    Row::of(if is_current { '▶' } else { ' ' }, theme.current)
}

pub fn tab_row<'a>(names: impl Iterator<Item = &'a str>, chosen: usize, theme: &Theme) -> Row {
    names.enumerate().fold(Row::default(), |row, (index, name)| match index == chosen {
        true => row.with(format!("[{name}] "), theme.focus),
        false => row.with(format!(" {name}  "), theme.faint),
    })
}

pub fn fold_mark(is_open: bool, theme: &Theme) -> Row {
    Row::of(if is_open { "▾ " } else { "▸ " }, theme.faint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_keeps_what_tells_it_apart() {
        assert_eq!(short_function("blur<float>(float (*)(int), int)", 20), "blur<float>");
        assert_eq!(
            short_function("prim::scan<pair<int, float>, 256>::run(int) const", 20),
            "prim::scan<…>::run"
        );
        assert_eq!(short_function("Grid::operator()", 20), "Grid::operator()");
    }
}
