//! The registers in groups, one row each. A vector register opens lane by lane.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use ratatui::layout::Size;
use ratatui::style::Style;
use wavebreak_api::request::{ReadRegisters, WriteRegister};
use wavebreak_api::{Lane, LaneMask, Register, RegisterGroup, RegisterShape};

use super::changes::Changes;
use super::lanes::Strip;
use super::{Kind, MEMORY, Outline, Pane, REGISTERS};
use crate::registers::{self, GROUPS, Reading, RegisterFile, group_name, little_endian};
use crate::tui::action::{Action, Direction};
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::row::Row;
use crate::tui::scroll::Scroll;
use crate::tui::wording::fold_mark;

pub const KIND: Kind = Kind {
    hints: &[
        (Action::Open, "lanes"),
        (Action::Format, "read as"),
        (Action::Edit, "edit"),
        (Action::Group, "group"),
        (Action::Search, "filter"),
    ],
    filters: true,
    ..Kind::new::<RegistersPane>(REGISTERS, "Registers")
};

/// On a wave these are at the top, and its other special registers after the scalar ones.
const FOREMOST: [&str; 3] = ["pc", "exec", "vcc"];
const VALUE_COLUMN: usize = 10;
const VALUE_WIDTH: usize = 11;
const INDENT: usize = 5;

enum Item {
    Heading(RegisterGroup),
    Register(Entry),
    /// A line of an opened register.
    Lanes(Entry, Row),
}

#[derive(Clone)]
struct Entry {
    index: usize,
    row: registers::Row,
    /// What its first register held at the stop before, if it has changed.
    before: Option<Vec<u8>>,
}

#[derive(Default)]
struct RegistersPane {
    registers: Arc<Vec<Register>>,
    /// Folding hundreds of registers is too slow for every frame.
    entries: Vec<Entry>,
    is_folded: bool,
    items: Vec<Item>,
    /// `None` shows all groups.
    group: Option<RegisterGroup>,
    /// The groups that the user has opened or closed.
    toggled: Vec<RegisterGroup>,
    opened: HashSet<String>,
    readings: HashMap<String, Reading>,
    filter: String,
    changes: Changes<Option<Vec<u8>>>,
    width: usize,
}

impl Pane for RegistersPane {
    fn outline(&mut self, context: &Context, size: Size, _: &mut Scroll) -> Result<Outline, Missing> {
        self.items.clear();
        let focus = context.focus()?;
        let (registers, is_fresh) = context.data.with_freshness(|| context.data.ask(ReadRegisters { focus }));
        let registers = registers?;
        if !self.is_folded || !Arc::ptr_eq(&registers, &self.registers) {
            self.registers = registers;
            self.fold(is_fresh && focus.frame.0 == 0, context);
        }
        self.width = size.width.into();
        self.items = self.arrange(context);

        let group = self.group.map(|group| group_name(group).to_owned());
        let filter = (!self.filter.is_empty()).then(|| format!("/{}", self.filter));
        let parts = [focus.lane.map(|lane| format!("lane {lane}")), group, filter];
        let header = Vec::from_iter(
            self.items.is_empty().then(|| Row::of(" No such registers here.", context.theme.faint)),
        );
        let detail = parts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        Ok(Outline { rows: self.items.len(), detail, header, ..Outline::default() })
    }

    fn row(&self, index: usize, context: &Context) -> Row {
        match &self.items[index] {
            Item::Heading(group) => {
                fold_mark(self.is_open(*group), &context.theme).with(group_name(*group), context.theme.faint)
            }
            Item::Register(entry) => self.register_row(entry, context),
            Item::Lanes(_, row) => row.clone(),
        }
    }

    fn act(&mut self, action: Action, cursor: usize, context: &Context) -> Option<Effect> {
        match (action, self.items.get(cursor)) {
            (Action::Search, _) => {
                return Some(Effect::ask("Only registers or variables that begin with", ""));
            }
            (Action::Back, _) if !self.filter.is_empty() => self.filter.clear(),
            (Action::Group, _) => self.next_group(Direction::Next),
            (Action::Open, Some(&Item::Heading(group))) => match self.toggled.contains(&group) {
                true => self.toggled.retain(|&other| other != group),
                false => self.toggled.push(group),
            },
            (_, Some(Item::Register(entry) | Item::Lanes(entry, _))) => {
                return self.act_on(action, entry.clone(), context);
            }
            _ => return None,
        }
        Some(Effect::Nothing)
    }

    fn answer(&mut self, action: Action, text: &str, cursor: usize, context: &Context) -> Result<Effect> {
        match (action, self.items.get(cursor)) {
            (Action::Search, _) => self.filter = text.replace('$', ""),
            (Action::Group, _) => self.choose_group(text)?,
            (_, Some(Item::Register(entry) | Item::Lanes(entry, _))) => {
                return self.write(entry, text, context);
            }
            _ => {}
        }
        Ok(Effect::Nothing)
    }
}

impl RegistersPane {
    fn file(&self, context: &Context) -> RegisterFile<'_> {
        RegisterFile::new(&self.registers, context.selected.focus.and_then(|focus| focus.lane))
    }

    fn fold(&mut self, marks_changes: bool, context: &Context) {
        let mut before = vec![None; self.registers.len()];
        for (index, register) in self.registers.iter().enumerate().filter(|_| marks_changes) {
            before[index] =
                self.changes.note(context, register.name.clone(), &register.bytes).cloned().flatten();
        }
        let rows = self.file(context).rows(|register| self.readings.get(&register.name).copied());
        let entries = rows.into_iter().map(|(index, row)| {
            let upper_changed = row.span == 2 && before[index + 1].is_some();
            let before =
                before[index].take().or(self.registers[index].bytes.clone().filter(|_| upper_changed));
            Entry { index, row, before }
        });
        (self.entries, self.is_folded) = (entries.collect(), true);
    }

    fn passes_filter(&self, row: &registers::Row) -> bool {
        let names = || row.variables.iter().cloned().chain([row.name.replace('[', "")]);
        self.filter.is_empty()
            || self
                .filter
                .split([' ', ','])
                .any(|word| !word.is_empty() && names().any(|name| name.starts_with(word)))
    }

    fn arrange(&self, context: &Context) -> Vec<Item> {
        let has_headings = self.group.is_none() && self.filter.is_empty();
        let section = |entry: &Entry| match self.registers[entry.index].group {
            _ if has_headings && FOREMOST.contains(&&*entry.row.name) => RegisterGroup::General,
            group => group,
        };
        let mut items = Vec::new();
        for group in GROUPS.into_iter().filter(|&group| self.group.is_none_or(|only| only == group)) {
            let mut members = self
                .entries
                .iter()
                .filter(|entry| section(entry) == group && self.passes_filter(&entry.row))
                .peekable();
            if has_headings && group != RegisterGroup::General && members.peek().is_some() {
                items.push(Item::Heading(group));
            }
            for entry in members.filter(|_| !has_headings || self.is_open(group)) {
                items.push(Item::Register(entry.clone()));
                items.extend(
                    self.opened_rows(entry, context).into_iter().map(|row| Item::Lanes(entry.clone(), row)),
                );
            }
        }
        items
    }

    fn is_open(&self, group: RegisterGroup) -> bool {
        matches!(group, RegisterGroup::Float | RegisterGroup::System) == self.toggled.contains(&group)
    }

    fn register_row(&self, Entry { index, row, before }: &Entry, context: &Context) -> Row {
        let (theme, register) = (&context.theme, &self.registers[*index]);
        let tag = row
            .reading
            .filter(|reading| reading.is_float())
            .map_or(String::new(), |reading| format!(" {}", reading.name()));
        let value_style = if before.is_some() { theme.changed } else { Style::new() };
        let name =
            Row::of(format!(" {}", row.name), theme.variable).with(tag, theme.faint).at(VALUE_COLUMN - 1);
        let line = name.with(if before.is_some() { '*' } else { ' ' }, theme.changed);
        let both = |line: Row, style| {
            line.with(&row.value, value_style).at(VALUE_COLUMN + VALUE_WIDTH).with(&row.meaning, style)
        };
        let fits = VALUE_COLUMN + row.value.len().max(VALUE_WIDTH - 1) + 1 + row.meaning.len() <= self.width;
        let line = match register.shape {
            // Where there is room for only one, the meaning says more than the bits.
            RegisterShape::LaneMask | RegisterShape::Flags(_) if !fits => {
                line.with(&row.meaning, value_style)
            }
            RegisterShape::PerLane if row.meaning == format!("all {}", row.value) => {
                line.with(&row.value, value_style)
            }
            RegisterShape::PerLane if row.span == 2 && !fits => {
                line.with(&row.meaning, theme.across_lanes.patch(value_style))
            }
            RegisterShape::PerLane | RegisterShape::LaneMask => both(line, theme.across_lanes),
            _ if !fits && register.symbol.is_none() => line.with(&row.value, value_style),
            _ => both(line, theme.faint),
        };
        if row.variables.is_empty() {
            line
        } else {
            line.with_trailer(Row::of(format!(" {}", row.variables.join(",")), theme.heading))
        }
    }

    fn opened_rows(&self, entry: &Entry, context: &Context) -> Vec<Row> {
        let register = &self.registers[entry.index];
        match (&register.shape, &register.bytes, entry.row.reading) {
            _ if !self.opened.contains(&register.name) => Vec::new(),
            (RegisterShape::LaneMask, Some(bytes), _) => {
                let (set, size) = (LaneMask(little_endian(bytes)), 8 * bytes.len() as u32);
                Strip {
                    set,
                    used: LaneMask::first_n(size),
                    size,
                    focus: self.file(context).lane,
                    width: self.width,
                }
                .rows(&context.theme)
            }
            (RegisterShape::PerLane, Some(_), Some(reading)) => self.lane_table(entry, reading, context),
            _ => {
                Row::default().plain(format!("{} {}", entry.row.value, entry.row.meaning)).wrapped(self.width)
            }
        }
    }

    /// Inactive lanes are dimmed and in brackets; the focused one follows a `›`, a changed one a `*`.
    fn lane_table(&self, entry: &Entry, reading: Reading, context: &Context) -> Vec<Row> {
        let (theme, file) = (&context.theme, self.file(context));
        let now = self.registers[entry.index].bytes.as_deref().unwrap_or_default();
        let cell = |(lane, bits): (Lane, u64)| {
            let word = |bytes: &[u8]| bytes.chunks(4).nth(lane.0.into()).map(little_endian);
            let has_changed = entry.before.as_ref().is_some_and(|before| word(before) != word(now));
            match reading.show(bits) {
                text if !file.active.contains(lane) => Row::of(format!("({text})"), theme.lane_inactive),
                text if file.lane == Some(lane) => Row::of(format!("›{text} "), theme.lane_focus),
                text if has_changed => Row::of(format!("*{text} "), theme.changed),
                text => Row::default().plain(format!(" {text} ")),
            }
        };
        let cells: Vec<Row> = (0..64).map(Lane).zip(file.values(entry.index, reading)).map(cell).collect();
        let cell_width = cells.iter().map(Row::width).max().unwrap_or(1);
        let per_line = 1 << (self.width.saturating_sub(INDENT) / cell_width).clamp(1, 16).ilog2();
        let line = |(number, cells): (usize, &[Row])| {
            let label = Row::of(format!("{:>3}: ", number * per_line), theme.faint);
            cells.iter().fold(label, |line, cell| {
                line.plain(" ".repeat(cell_width - cell.width())).then(cell.clone())
            })
        };
        cells.chunks(per_line).enumerate().map(line).collect()
    }

    fn act_on(
        &mut self,
        action: Action,
        Entry { index, row, .. }: Entry,
        context: &Context,
    ) -> Option<Effect> {
        let name = self.registers[index].name.clone();
        match action {
            Action::Open if self.opened.remove(&name) => {}
            Action::Open => drop(self.opened.insert(name)),
            Action::Format => {
                let current = self.readings.get(&name).copied().or(row.reading)?;
                let reading = Direction::Next.beside(current, &Reading::ALL)?;
                self.readings.insert(name.clone(), reading);
                self.is_folded = false;
                return Some(Effect::Notice(format!("{name} is read as {}.", reading.name())));
            }
            Action::ShowMemory => {
                return Some(Effect::Tell { pane: MEMORY, action: Action::Add, text: row.value });
            }
            Action::Edit => {
                let lane =
                    self.file(context).lane.filter(|_| self.registers[index].shape == RegisterShape::PerLane);
                let lane = lane.map_or(String::new(), |lane| format!(" in lane {lane}"));
                return Some(Effect::ask(format!("Set {}{lane} to", row.name), row.value));
            }
            _ => return None,
        }
        Some(Effect::Nothing)
    }

    /// Only what was changed in the text is written: a float may have been shown rounded.
    fn write(&self, Entry { index, row, .. }: &Entry, text: &str, context: &Context) -> Result<Effect> {
        let (register, focus) =
            (&self.registers[*index], context.selected.focus.context("The program has ended.")?);
        let Some(reading) = row.reading else {
            return Ok(Effect::Run(format!("set var ${} = {text}", register.name)));
        };
        let parse = |text: &str| {
            reading.parse(text).with_context(|| format!("\"{text}\" cannot be read as {}.", reading.name()))
        };
        let write = |register: &Register, offset, bytes: &[u8]| WriteRegister {
            focus,
            name: register.name.clone(),
            offset,
            bytes: bytes.into(),
        };
        let mut writes = Vec::new();
        if register.shape == RegisterShape::Packed {
            let (old, new, size) =
                (Reading::split_list(&row.value), Reading::split_list(text), reading.bytes());
            ensure!(old.len() == new.len(), "Give all {} elements of {}.", old.len(), register.name);
            for (position, (_, text)) in old.iter().zip(&new).enumerate().filter(|(_, (old, new))| old != new)
            {
                writes.push(write(register, position * size, &parse(text)?.to_le_bytes()[..size]));
            }
        } else if text != row.value {
            let offset = focus
                .lane
                .filter(|_| register.shape == RegisterShape::PerLane)
                .map_or(0, |lane| 4 * usize::from(lane.0));
            let (halves, bytes) = (&self.registers[*index..][..row.span], parse(text)?.to_le_bytes());
            writes.extend(halves.iter().zip(bytes.chunks(4)).map(|(half, bytes)| write(half, offset, bytes)));
        }
        Ok(Effect::call_each(writes))
    }

    fn next_group(&mut self, direction: Direction) {
        let present =
            GROUPS.into_iter().filter(|&group| self.registers.iter().any(|register| register.group == group));
        let choices: Vec<_> = [None].into_iter().chain(present.map(Some)).collect();
        let position = choices.iter().position(|&choice| choice == self.group).unwrap_or(0);
        self.group = choices[direction.around(position, choices.len())];
    }

    fn choose_group(&mut self, name: &str) -> Result<()> {
        match (
            name,
            GROUPS.into_iter().find(|&group| !name.is_empty() && group_name(group).starts_with(name)),
        ) {
            ("next", _) => self.next_group(Direction::Next),
            ("prev", _) => self.next_group(Direction::Previous),
            // A wave has no general registers of its own, and the host's come first anyway.
            ("all", _) | (_, Some(RegisterGroup::General)) => self.group = None,
            (_, Some(group)) => self.group = Some(group),
            _ => bail!(
                "No register group \"{name}\". There are {}, all, next and prev.",
                GROUPS.map(group_name).join(", ")
            ),
        }
        Ok(())
    }
}
