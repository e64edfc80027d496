//! Instructions under their source lines. Only a stretch is held; it slides as the cursor nears an end.

use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::Result;
use ratatui::layout::Size;
use wavebreak_api::request::{Disassemble, EvaluateAddress};
use wavebreak_api::{Breakpoint, CodeAddress, CodeRange, Focus, Instruction, Place};

use super::{ASSEMBLY, Kind, Outline, Pane, has_changed};
use crate::tui::action::Action;
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::row::Row;
use crate::tui::scroll::Scroll;
use crate::tui::wording::{breakpoint_mark, current_mark, short_function, short_line};

pub const KIND: Kind = Kind {
    aliases: &["disassembly"],
    hints: &[
        (Action::Run("stepi"), "stepi"),
        (Action::Open, "follow"),
        (Action::Add, "go to"),
        (Action::Current, "pc"),
    ],
    shows_values: false,
    ..Kind::new::<AssemblyPane>(ASSEMBLY, "Assembly")
};

/// Instructions held on each side of the anchor.
const REACH: usize = 200;
const NAME_WIDTH: usize = 60;
const MNEMONIC_WIDTH: usize = 7;
/// Narrower than this, rows have offsets but no addresses.
const ROOMY: u16 = 76;

/// Each holds the index of the instruction that it is, or stands beside.
#[derive(Clone, Copy, PartialEq)]
enum Item {
    Function(usize),
    Line(usize),
    Instruction(usize),
    /// Nothing can be read beyond this instruction.
    Edge(usize),
}

#[derive(Default)]
struct AssemblyPane {
    anchor: Option<CodeAddress>,
    /// Where the cursor goes once the code there has come.
    goal: Option<CodeAddress>,
    typed_goal: Option<String>,
    code: Arc<Vec<Instruction>>,
    items: Vec<Item>,
    pc: Option<CodeAddress>,
    followed: Option<(CodeAddress, u64, Option<Focus>)>,
    /// From the branch under the cursor to its target.
    arc: Option<RangeInclusive<CodeAddress>>,
    is_roomy: bool,
}

impl Pane for AssemblyPane {
    fn outline(&mut self, context: &Context, size: Size, scroll: &mut Scroll) -> Result<Outline, Missing> {
        self.choose_goal(context)?;
        if let Some(goal) = self.goal.filter(|&goal| self.row_of(goal).is_none()) {
            self.anchor = Some(goal);
        }
        self.load(context, scroll)?;
        if let Some(row) = self.goal.and_then(|goal| self.row_of(goal)) {
            scroll.reveal(row);
            self.goal = None;
        }
        scroll.cursor = scroll.cursor.min(self.items.len().saturating_sub(1));
        let Instruction { place, target, .. } =
            self.instruction(scroll.cursor).ok_or(Missing::Waiting)?.clone();
        if self.goal.is_none()
            && self.is_near_an_open_end(scroll.cursor)
            && self.anchor != Some(place.address)
        {
            self.anchor = Some(place.address);
            self.load(context, scroll)?;
        }

        let target = target.filter(|target| is_same_function(target, &place)).map(|target| target.address);
        self.arc = target.map(|target| place.address.min(target)..=place.address.max(target));
        self.is_roomy = size.width >= ROOMY;
        let detail = place.symbol.map(|symbol| short_function(&symbol.name, NAME_WIDTH));
        Ok(Outline {
            rows: self.items.len(),
            detail: detail.unwrap_or_default(),
            margin: 3,
            ..Outline::default()
        })
    }

    fn row(&self, index: usize, context: &Context) -> Row {
        let (Some(item), Some(instruction)) = (self.items.get(index), self.instruction(index)) else {
            return Row::default();
        };
        let (theme, place) = (&context.theme, &instruction.place);
        let is_under_arc = self
            .arc
            .as_ref()
            .is_some_and(|arc| arc.contains(&place.address) && *arc.start() != place.address);
        let indent = Row::of(if is_under_arc { "  │" } else { "   " }, theme.key);
        match (item, &place.symbol, &place.source) {
            (Item::Function(_), Some(symbol), _) => indent.with(format!("{}:", symbol.name), theme.function),
            (Item::Line(_), _, Some(line)) => {
                let source = context.source(&line.file).ok();
                let text =
                    source.as_ref().and_then(|source| source.listing.line(line.line)).unwrap_or_default();
                indent.with(short_line(line), theme.file).plain("  ").with(text.trim_start(), theme.heading)
            }
            (Item::Instruction(_), ..) => self.instruction_row(instruction, context),
            (Item::Edge(_), ..) => indent.with("no more code can be read here", theme.faint),
            _ => indent,
        }
    }

    fn act(&mut self, action: Action, cursor: usize, context: &Context) -> Option<Effect> {
        let address = self.instruction(cursor).map(|instruction| instruction.place.address);
        match action {
            Action::ToggleBreakpoint => {
                return Some(Effect::toggle(breakpoints_at(address?, context), format!("*{}", address?)));
            }
            Action::RunToCursor => return Some(Effect::Run(format!("advance *{}", address?))),
            Action::Add => return Some(Effect::ask("Go to address or function", "")),
            Action::Open => self.goal = Some(self.instruction(cursor)?.target.as_ref()?.address),
            Action::Current => (self.followed, self.typed_goal) = (None, None),
            _ => return None,
        }
        Some(Effect::Nothing)
    }

    fn answer(&mut self, _: Action, text: &str, _: usize, _: &Context) -> Result<Effect> {
        self.typed_goal = Some(text.to_owned()).filter(|text| !text.is_empty());
        Ok(Effect::Nothing)
    }
}

impl AssemblyPane {
    /// The pc whenever it moves, `main` before the program runs, or what the user has typed.
    fn choose_goal(&mut self, context: &Context) -> Result<(), Missing> {
        let focus = context.selected.focus;
        let address_of = |expression: &str| {
            let address = context.data.ask(EvaluateAddress { focus, expression: expression.into() })?;
            Ok::<_, Missing>(CodeAddress(address.offset))
        };
        let home =
            || if focus.is_some() { context.frame().map(|frame| frame.pc) } else { address_of("main") };
        let (home, is_fresh) = context.data.with_freshness(home);
        self.pc = home.clone().ok().filter(|_| focus.is_some() && !context.selected.running);
        match home {
            Ok(home) if is_fresh && has_changed(&mut self.followed, (home, context.stops, focus)) => {
                (self.goal, self.typed_goal) = (Some(home), None);
            }
            Err(missing) if self.anchor.is_none() && self.typed_goal.is_none() => return Err(missing),
            _ => {}
        }
        if let Some(typed) = &self.typed_goal {
            self.goal = Some(address_of(typed)?);
            self.typed_goal = None;
        }
        Ok(())
    }

    /// Takes the stretch around the anchor when it has come, and keeps the cursor on its instruction.
    fn load(&mut self, context: &Context, scroll: &mut Scroll) -> Result<(), Missing> {
        let address = self.anchor.ok_or(Missing::Waiting)?;
        let range = CodeRange::Around { address, before: REACH, after: REACH };
        let code = match context.data.ask(Disassemble { focus: context.innermost().ok(), range }) {
            Ok(code) if code.is_empty() => {
                return Err(Missing::Because(format!("No code can be read at {address}.")));
            }
            Ok(code) if !Arc::ptr_eq(&code, &self.code) => code,
            Err(missing) if missing != Missing::Waiting && !context.selected.running => return Err(missing),
            _ => return Ok(()),
        };
        let under_cursor = self.instruction(scroll.cursor).map(|instruction| instruction.place.address);
        let old_row = under_cursor.and_then(|address| self.row_of(address));
        (self.items, self.code) = (interleave(&code, address), code);
        if let Some((old, new)) = old_row.zip(under_cursor.and_then(|address| self.row_of(address))) {
            scroll.renumber((scroll.cursor + new).saturating_sub(old));
        }
        Ok(())
    }

    fn is_near_an_open_end(&self, row: usize) -> bool {
        let ends = [(row, self.items.first()), (self.items.len() - row, self.items.last())];
        ends.into_iter().any(|(distance, end)| distance < REACH / 2 && !matches!(end, Some(Item::Edge(_))))
    }

    fn instruction(&self, row: usize) -> Option<&Instruction> {
        let (Item::Function(index) | Item::Line(index) | Item::Instruction(index) | Item::Edge(index)) =
            *self.items.get(row)?;
        self.code.get(index)
    }

    fn row_of(&self, address: CodeAddress) -> Option<usize> {
        let index = self.code.iter().position(|instruction| instruction.place.address == address)?;
        self.items.iter().position(|&item| item == Item::Instruction(index))
    }

    fn instruction_row(&self, instruction: &Instruction, context: &Context) -> Row {
        let (theme, place) = (&context.theme, &instruction.place);
        let is_current = self.pc == Some(place.address);
        let is_target = || {
            self.code.iter().any(|other| other.target.as_ref().is_some_and(|to| to.address == place.address))
        };
        let arc = match &self.arc {
            Some(arc) if *arc.start() == place.address => '╭',
            Some(arc) if *arc.end() == place.address => '╰',
            Some(arc) if arc.contains(&place.address) => '│',
            _ if is_target() => '›',
            _ => ' ',
        };
        let position = match &place.symbol {
            Some(symbol) if self.is_roomy => {
                format!("{} {:<6} ", place.address, format!("+{}", symbol.offset))
            }
            Some(symbol) => format!("{:>6} ", format!("+{}", symbol.offset)),
            None => format!("{} ", place.address),
        };
        let (mnemonic, operands) =
            instruction.text.trim().split_once([' ', '\t']).unwrap_or((&instruction.text, ""));
        let mut row = breakpoint_mark(breakpoints_at(place.address, context), theme)
            .then(current_mark(is_current, theme))
            .with(arc, theme.key)
            .with(position, if is_current { theme.current } else { theme.address })
            .with(format!("{mnemonic:<MNEMONIC_WIDTH$} "), theme.keyword);
        row = match &instruction.target {
            Some(target) => row.with(destination(place, target), theme.function),
            None => row.plain(operands.trim()),
        };
        row.current_if(is_current, theme)
    }
}

fn interleave(code: &[Instruction], anchor: CodeAddress) -> Vec<Item> {
    let before = code.iter().take_while(|instruction| instruction.place.address < anchor).count();
    let mut items = Vec::from_iter((before < REACH).then_some(Item::Edge(0)));
    for (index, Instruction { place, .. }) in code.iter().enumerate() {
        let previous = index.checked_sub(1).map(|index| &code[index].place);
        if place.symbol.is_some() && previous.is_none_or(|previous| !is_same_function(previous, place)) {
            items.push(Item::Function(index));
        }
        let has_line = place.source.as_ref().is_some_and(|source| source.line > 0);
        if has_line && previous.is_none_or(|previous| previous.source != place.source) {
            items.push(Item::Line(index));
        }
        items.push(Item::Instruction(index));
    }
    items.extend((code.len() - before < REACH).then_some(Item::Edge(code.len() - 1)));
    items
}

fn is_same_function(one: &Place, other: &Place) -> bool {
    let entry = |place: &Place| place.symbol.as_ref().map(|symbol| place.address.minus(symbol.offset));
    entry(one) == entry(other)
}

fn destination(from: &Place, target: &Place) -> String {
    let arrow = if target.address > from.address { '↓' } else { '↑' };
    match &target.symbol {
        Some(symbol) if is_same_function(from, target) => format!("{arrow} +{}", symbol.offset),
        Some(symbol) if symbol.offset == 0 => format!("→ {}", short_function(&symbol.name, NAME_WIDTH)),
        Some(symbol) => format!("→ {}+{}", short_function(&symbol.name, NAME_WIDTH), symbol.offset),
        None => format!("{arrow} {}", target.address),
    }
}

fn breakpoints_at(address: CodeAddress, context: &Context) -> impl Iterator<Item = &Breakpoint> {
    let is_here =
        move |breakpoint: &&Breakpoint| breakpoint.locations.iter().any(|at| at.place.address == address);
    context.breakpoints.values().filter(is_here)
}
