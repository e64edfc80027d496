//! A list with tabs that narrows as you type: the finder, the breakpoints dialog and the history.

use std::collections::HashSet;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Position, Size};
use wavebreak_api::{Breakpoint, PlaceSpec, SourceLine, SymbolInfo, SymbolKind, Trigger};

use super::searches::{self, Scope};
use super::{Dialog, View};
use crate::tui::action::Direction;
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::line_editor::LineEditor;
use crate::tui::row::Row;
use crate::tui::scroll::Scroll;
use crate::tui::wording::{breakpoint_mark, short_function, short_line, tab_row, typed_function, typed_line};

const WIDTH: u16 = 72;
const LIST_HEIGHT: u16 = 14;
/// The tabs, the query and a remark.
const HEAD_HEIGHT: u16 = 3;

enum Purpose {
    Find,
    Break,
    Recall(Vec<String>),
}

#[derive(Clone)]
enum Choice {
    Symbol(SymbolInfo),
    Line(SourceLine, String),
    /// A line of the history, or what was typed.
    Text(String),
}

pub struct Picker {
    purpose: Purpose,
    tabs: &'static [(&'static str, Scope)],
    tab: usize,
    query: LineEditor,
    choices: Vec<Choice>,
    scroll: Scroll,
    /// The choices are those of an earlier query.
    is_behind: bool,
}

impl Picker {
    pub fn finder() -> Picker {
        let tabs = &[
            ("Everything", Scope::Everything),
            ("Files", Scope::Files),
            ("Functions", Scope::Functions),
            ("Kernels", Scope::Kernels),
        ];
        Picker::new(Purpose::Find, tabs)
    }

    pub fn breakpoints() -> Picker {
        Picker::new(
            Purpose::Break,
            &[
                ("Source lines", Scope::Files),
                ("Kernel functions", Scope::Kernels),
                ("API functions", Scope::Api),
            ],
        )
    }

    pub fn history(lines: &[String]) -> Picker {
        let mut seen = HashSet::new();
        let lines = lines.iter().rev().filter(|&line| seen.insert(line)).cloned().collect();
        Picker::new(Purpose::Recall(lines), &[("The latest first", Scope::Everything)])
    }

    fn new(purpose: Purpose, tabs: &'static [(&'static str, Scope)]) -> Picker {
        let (query, choices, scroll) = Default::default();
        Picker { purpose, tabs, tab: 0, query, choices, scroll, is_behind: true }
    }

    fn search(&self, context: &Context) -> Result<Vec<Choice>, Missing> {
        let (query, scope) = (self.query.text().trim(), self.tabs[self.tab].1);
        let symbols = |found: &[SymbolInfo]| Vec::from_iter(found.iter().cloned().map(Choice::Symbol));
        let (mut choices, is_listed) = match (&self.purpose, query.split_once(':')) {
            (Purpose::Recall(lines), _) => {
                return Ok(lines
                    .iter()
                    .filter(|line| line.contains(query))
                    .cloned()
                    .map(Choice::Text)
                    .collect());
            }
            (Purpose::Find, _) => return Ok(symbols(&searches::find(scope, query, context)?)),
            (Purpose::Break, Some((file, line))) if scope == Scope::Files => {
                let first = searches::find(scope, file, context)?.first().and_then(searches::source_of);
                let lines = first.map_or(Ok(Vec::new()), |first| lines_of(first, line.trim(), context))?;
                let is_listed = !lines.is_empty();
                (lines, is_listed)
            }
            (Purpose::Break, _) => {
                let found = searches::find(scope, query, context)?;
                (symbols(&found), found.iter().any(|symbol| searches::bare_name(symbol) == query))
            }
        };
        if !query.is_empty() && !is_listed {
            choices.push(Choice::Text(query.into()));
        }
        Ok(choices)
    }

    fn row(&self, choice: &Choice, width: usize, context: &Context) -> Row {
        let theme = &context.theme;
        let mark = breakpoint_mark(existing(choice, context).into_iter(), theme).plain(' ');
        match choice {
            Choice::Symbol(symbol) if symbol.kind == SymbolKind::SourceFile => {
                mark.with(&symbol.name, theme.file)
            }
            Choice::Symbol(symbol) => {
                let name = if symbol.name.len() <= width / 2 {
                    symbol.name.clone()
                } else {
                    short_function(&symbol.name, width * 2 / 3)
                };
                let kind = if symbol.kind == SymbolKind::Kernel { " kernel" } else { "" };
                let place = symbol.source.as_ref().map(short_line).unwrap_or_default();
                mark.with(name, theme.function)
                    .with(kind, theme.directive)
                    .with_trailer(Row::of(format!(" {place} "), theme.faint))
            }
            Choice::Line(line, text) => mark.with(format!("{:>4} ", line.line), theme.faint).plain(text),
            Choice::Text(text) if matches!(self.purpose, Purpose::Break) => {
                mark.with("break ", theme.faint).plain(text)
            }
            Choice::Text(text) => mark.plain(text),
        }
    }

    fn accept(&mut self, context: &Context) -> Option<Effect> {
        let choice = self.choices.get(self.scroll.cursor)?.clone();
        let toggle = |place: &str| Effect::toggle(existing(&choice, context), place);
        Some(match (&self.purpose, &choice) {
            (Purpose::Recall(_), Choice::Text(line)) => Effect::Type(line.clone()),
            (Purpose::Break, Choice::Symbol(file)) if file.kind == SymbolKind::SourceFile => {
                self.query = LineEditor::holding(&format!("{}:", file.name));
                self.restart();
                return None;
            }
            (Purpose::Break, Choice::Symbol(symbol)) => toggle(&typed_function(searches::bare_name(symbol))),
            (_, Choice::Symbol(symbol)) => searches::source_of(symbol).map_or_else(
                || Effect::Run(format!("list {}", typed_function(searches::bare_name(symbol)))),
                Effect::ShowSource,
            ),
            (_, Choice::Line(line, _)) => toggle(&typed_line(line)),
            (_, Choice::Text(place)) => toggle(place),
        })
    }

    fn restart(&mut self) {
        (self.scroll, self.is_behind) = (Scroll::default(), true);
    }

    /// Takes the choices for the query once they have come, and says why there are none.
    fn update(&mut self, context: &Context) -> String {
        let (choices, reason) = match self.search(context) {
            Err(Missing::Waiting) => return String::new(),
            Err(Missing::Because(reason)) => (Vec::new(), reason),
            Ok(choices) => (choices, "Nothing matches.".into()),
        };
        (self.choices, self.is_behind) = (choices, false);
        if self.choices.is_empty() { reason } else { String::new() }
    }
}

impl Dialog for Picker {
    fn view(&mut self, context: &Context, room: Size) -> View {
        let theme = &context.theme;
        let remark = self.update(context);
        let width = WIDTH.min(room.width);
        let (query, column) = self.query.row(Row::of(" / ", theme.prompt), width);
        let tabs = tab_row(self.tabs.iter().map(|(name, _)| *name), self.tab, theme);
        let mut rows = vec![tabs, query, Row::of(remark, theme.faint)];
        let height = LIST_HEIGHT.min(room.height.saturating_sub(HEAD_HEIGHT));
        for index in self.scroll.fit(self.choices.len(), height.into()) {
            let row = self.row(&self.choices[index], width.into(), context);
            let is_chosen = index == self.scroll.cursor;
            let row = row.after(Row::of(if is_chosen { '›' } else { ' ' }, theme.focus));
            rows.push(if is_chosen { row.on(theme.cursor_row) } else { row });
        }
        rows.resize((HEAD_HEIGHT + height).into(), Row::default());
        let (title, footer) = match self.purpose {
            Purpose::Find => ("Find", "Enter show · Tab next tab · Esc close"),
            Purpose::Break => ("Breakpoints", "Enter set or delete · Tab next tab · Esc close"),
            Purpose::Recall(_) => ("History", "Enter take · Esc close"),
        };
        View { title, width, rows, footer, caret: Some(Position::new(column, 1)) }
    }

    fn press(&mut self, key: KeyEvent, context: &Context) -> Option<Effect> {
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Enter, _) => return self.accept(context),
            (KeyCode::Up, _) | (KeyCode::Char('p'), true) => self.scroll.move_cursor(-1),
            (KeyCode::Down, _) | (KeyCode::Char('n' | 'r'), true) => self.scroll.move_cursor(1),
            (KeyCode::PageUp, _) => self.scroll.move_cursor(-self.scroll.page()),
            (KeyCode::PageDown, _) => self.scroll.move_cursor(self.scroll.page()),
            (KeyCode::Tab | KeyCode::BackTab, _) => {
                let direction = if key.code == KeyCode::Tab { Direction::Next } else { Direction::Previous };
                self.tab = direction.around(self.tab, self.tabs.len());
                self.choices.clear();
                self.restart();
            }
            _ => {
                self.query.edit(key);
                self.restart();
            }
        }
        None
    }

    fn is_ready_for(&self, key: KeyEvent) -> bool {
        !self.is_behind || !matches!(key.code, KeyCode::Enter | KeyCode::Down)
    }
}

/// The lines of a file whose number begins with `wanted`, or whose text holds it.
fn lines_of(first: SourceLine, wanted: &str, context: &Context) -> Result<Vec<Choice>, Missing> {
    let source = match context.source(&first.file) {
        Err(Missing::Because(_)) => return Ok(Vec::new()),
        source => source?,
    };
    let is_number = wanted.parse::<u32>().is_ok();
    let lines = (1..).map_while(|line| Some((line, source.listing.line(line)?)));
    let matching = lines.filter(|(line, text)| match is_number {
        true => line.to_string().starts_with(wanted),
        false => !text.is_empty() && text.contains(wanted),
    });
    let choice = |(line, text): (u32, &str)| Choice::Line(SourceLine { line, ..first.clone() }, text.into());
    Ok(matching.take(searches::MOST_MATCHES).map(choice).collect())
}

fn existing<'a>(choice: &'a Choice, context: &'a Context) -> Vec<&'a Breakpoint> {
    let wanted = match choice {
        Choice::Line(line, _) => return context.breakpoints_at(line).collect(),
        Choice::Symbol(symbol) => searches::bare_name(symbol),
        Choice::Text(name) => name,
    };
    let is_on_it = |breakpoint: &&Breakpoint| matches!(&breakpoint.spec.trigger, Trigger::At(PlaceSpec::Function { name, .. }) if name == wanted);
    context.breakpoints.values().filter(is_on_it).collect()
}
