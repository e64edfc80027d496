//! Watches, arguments and locals as trees: this lane's value, and what the whole wave holds.

use std::collections::HashMap;

use anyhow::{Context as _, Result};
use ratatui::layout::Size;
use ratatui::style::Style;
use wavebreak_api::request::{Evaluate, EvaluateAcrossWave, ListChildren, ListVariables};
use wavebreak_api::{PrintOptions, Purpose, Value, VariableKind, Window};

use super::changes::Changes;
use super::{Kind, LOCALS, MEMORY, Outline, Pane};
use crate::counting::grouped;
use crate::registers::fold_numbers;
use crate::tui::action::{Action, Direction};
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::row::{Row, shortened};
use crate::tui::scroll::Scroll;
use crate::tui::wording::{fold_mark, short_function};

pub const KIND: Kind = Kind {
    aliases: &["watches", "variables"],
    hints: &[
        (Action::Open, "open"),
        (Action::MultiWatch, "multi-watch"),
        (Action::Edit, "edit"),
        (Action::Add, "watch"),
        (Action::Format, "hex"),
        (Action::ShowMemory, "memory"),
    ],
    ..Kind::new::<LocalsPane>(LOCALS, "Locals")
};

const PAGE: usize = 100;
const DEEPEST_NESTING: usize = 64;
const MOST_ELEMENTS: usize = 24;
const MIN_NAME_WIDTH: usize = 8;
const VALUE_WIDTH: usize = 11;
const SPARK_WIDTH: usize = 8;

struct Node {
    depth: usize,
    value: Value,
    kind: NodeKind,
    has_changed: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum NodeKind {
    /// Its index among the watches.
    Watch(usize),
    Variable,
    /// Stands for this many children of `value` that are not listed yet.
    More(u64),
}

#[derive(Default)]
struct LocalsPane {
    nodes: Vec<Node>,
    /// How many pages of children each opened expression shows.
    opened: HashMap<String, usize>,
    in_hex: bool,
    changes: Changes<String>,
    /// The expression that is being given a new value.
    edited: Option<String>,
    name_width: usize,
}

impl Pane for LocalsPane {
    fn outline(&mut self, context: &Context, size: Size, _: &mut Scroll) -> Result<Outline, Missing> {
        self.nodes.clear();
        let ((listed, frame), is_fresh) =
            context.data.with_freshness(|| (self.list(context), context.frame()));
        if self.nodes.is_empty() {
            listed?;
            return Err("No variables here. `tui watch EXPRESSION` adds a watch.".into());
        }
        let function = frame.ok().and_then(|frame| frame.function).unwrap_or_default();
        if is_fresh {
            self.mark_changes(&function, context);
        }
        let widest = self.nodes.iter().map(|node| 2 * node.depth + node.value.name.chars().count()).max();
        self.name_width = widest.unwrap_or(0).min(usize::from(size.width) / 3);
        Ok(Outline {
            rows: self.nodes.len(),
            detail: short_function(&function, size.width.into()),
            ..Outline::default()
        })
    }

    fn row(&self, index: usize, context: &Context) -> Row {
        let (theme, Node { depth, value, kind, has_changed }) = (&context.theme, &self.nodes[index]);
        let row = Row::default().plain(" ".repeat(2 * depth));
        if let NodeKind::More(count) = kind {
            return row.with(format!("  … {} more", grouped(*count)), theme.faint);
        }
        let is_watch = matches!(kind, NodeKind::Watch(_));
        let name = shortened(&value.name, self.name_width.saturating_sub(2 * depth).max(MIN_NAME_WIDTH));
        let value_style = match (value.available, has_changed) {
            (false, _) => theme.faint,
            (_, true) => theme.changed,
            _ => Style::new(),
        };
        let row = if value.children > 0 {
            row.then(fold_mark(self.opened.contains_key(&value.expression), theme))
        } else {
            row.plain("  ")
        };
        let row = row
            .with(name, if is_watch { theme.heading } else { theme.variable })
            .at(self.name_width + 3)
            .with(if *has_changed { '*' } else { ' ' }, theme.changed)
            .with(&value.text, value_style);
        let row = match across_wave(value, context) {
            Some(summary) => row.at(self.name_width + 4 + VALUE_WIDTH).then(summary),
            None => row,
        };
        if is_watch { row.with_trailer(Row::of(" watch", theme.faint)) } else { row }
    }

    fn act(&mut self, action: Action, cursor: usize, context: &Context) -> Option<Effect> {
        match action {
            Action::MultiWatch | Action::ViewArray => {
                self.nodes.get(cursor).map(|node| open_in_grid(action, &node.value, context))
            }
            Action::Add => Some(Effect::ask("Watch", "")),
            Action::Format => {
                self.in_hex ^= true;
                Some(Effect::Nothing)
            }
            _ => self
                .nodes
                .get(cursor)
                .map(|node| (node.value.clone(), node.kind))
                .and_then(|(value, kind)| self.act_on(action, value, kind)),
        }
    }

    fn answer(&mut self, action: Action, text: &str, _: usize, _: &Context) -> Result<Effect> {
        Ok(match action {
            _ if text.is_empty() => Effect::Nothing,
            Action::Add => Effect::Watch(text.into()),
            _ => Effect::Run(format!(
                "set var {} = {text}",
                self.edited.take().context("Nothing is selected.")?
            )),
        })
    }
}

impl LocalsPane {
    fn act_on(&mut self, action: Action, value: Value, kind: NodeKind) -> Option<Effect> {
        let expression = value.expression;
        match (action, kind) {
            (Action::Delete, NodeKind::Watch(index)) => return Some(Effect::Unwatch(index)),
            (Action::Delete, _) => return Some(Effect::Notice("Only a watch can be deleted.".into())),
            (Action::ShowMemory, _) => {
                let text =
                    if value.type_name.ends_with('*') { expression } else { format!("&({expression})") };
                return Some(Effect::Tell { pane: MEMORY, action: Action::Add, text });
            }
            (Action::Edit, _) if !value.assignable => {
                return Some(Effect::Notice("This value cannot be changed.".into()));
            }
            (Action::Edit, _) => {
                let initial = value.number.and(value.text.split(' ').next()).unwrap_or_default();
                return Some(Effect::ask(format!("Set {} to", self.edited.insert(expression)), initial));
            }
            (Action::Open, NodeKind::More(_)) => *self.opened.entry(expression).or_default() += 1,
            (Action::Open, _) if value.children == 0 => return Some(Effect::Perform(Action::Edit)),
            (Action::Open | Action::Sideways(Direction::Previous), _)
                if self.opened.remove(&expression).is_some() => {}
            (Action::Open | Action::Sideways(Direction::Next), _) if value.children > 0 => {
                self.opened.entry(expression).or_insert(1);
            }
            _ => return None,
        }
        Some(Effect::Nothing)
    }

    fn list(&mut self, context: &Context) -> Result<(), Missing> {
        let (focus, options) = (context.selected.focus, self.options());
        for (index, watch) in context.watches.iter().enumerate() {
            let request = Evaluate {
                focus,
                expression: watch.clone(),
                options: options.clone(),
                purpose: Purpose::Observe,
            };
            let value = context.data.ask(request).map_or_else(unavailable, |value| (*value).clone());
            self.add(Value { name: watch.clone(), ..value }, NodeKind::Watch(index), 0, context);
        }
        let focus = context.focus()?;
        // Both are asked for before either is missed, so that they come together.
        let lists = [VariableKind::Arguments, VariableKind::Locals]
            .map(|kind| context.data.ask(ListVariables { focus, kind, options: options.clone() }));
        for list in lists {
            list?.iter().for_each(|value| self.add(value.clone(), NodeKind::Variable, 0, context));
        }
        Ok(())
    }

    fn add(&mut self, value: Value, kind: NodeKind, depth: usize, context: &Context) {
        let can_open = value.children > 0 && depth < DEEPEST_NESTING;
        let pages = self.opened.get(&value.expression).copied().filter(|_| can_open).unwrap_or(0);
        self.nodes.push(Node { depth, value: value.clone(), kind, has_changed: false });
        for page in 0..pages {
            let (focus, window) = (context.selected.focus, Window { first: page * PAGE, limit: PAGE });
            let request =
                ListChildren { focus, expression: value.expression.clone(), window, options: self.options() };
            for child in context
                .data
                .ask(request)
                .map_or_else(|missing| vec![unavailable(missing)], |children| children.to_vec())
            {
                // A base class may have its parent's expression, and would open for ever.
                let children = if child.expression == value.expression { 0 } else { child.children };
                self.add(Value { children, ..child }, NodeKind::Variable, depth + 1, context);
            }
        }
        let unlisted = value.children.saturating_sub((pages * PAGE) as u64);
        if pages > 0 && unlisted > 0 {
            self.nodes.push(Node {
                depth: depth + 1,
                value,
                kind: NodeKind::More(unlisted),
                has_changed: false,
            });
        }
    }

    fn mark_changes(&mut self, function: &str, context: &Context) {
        let lane = context.selected.focus.and_then(|focus| focus.lane);
        for node in self.nodes.iter_mut().filter(|node| node.value.available) {
            // Two variables of nested blocks may have one name, but not one address.
            let name = format!(
                "{function} {lane:?} {} {} {:?}",
                self.in_hex, node.value.expression, node.value.address
            );
            node.has_changed = self.changes.note(context, name, &node.value.text).is_some();
        }
    }

    fn options(&self) -> PrintOptions {
        PrintOptions {
            format: self.in_hex.then_some('x'),
            max_elements: Some(MOST_ELEMENTS),
            ..PrintOptions::default()
        }
    }
}

/// A pointer's shape is left for the user to type.
fn open_in_grid(action: Action, value: &Value, context: &Context) -> Effect {
    let (expression, is_pointer) = (&value.expression, value.type_name.contains('*'));

    match action {
        _ if value.children > 1 => Effect::Run(format!("view {expression}")),
        Action::MultiWatch if context.is_on_gpu() || !is_pointer => {
            Effect::Run(format!("multi-watch {expression}"))
        }
        _ => Effect::Type(format!("view {expression} ")),
    }
}

fn unavailable(missing: Missing) -> Value {
    Value { text: missing.to_string(), ..Value::default() }
}

/// The fold of a number over the active lanes, with its shape where no rule describes it.
fn across_wave(value: &Value, context: &Context) -> Option<Row> {
    let focus = context.selected.focus.filter(|focus| focus.task.is_wave() && value.number.is_some())?;
    let lanes = context.data.ask(EvaluateAcrossWave { focus, expression: value.expression.clone() }).ok()?;
    // The expression of a shadowed variable names the inner one.
    let own = focus.lane.and_then(|lane| *lanes.get(usize::from(lane.0))?);
    if own.is_some() && own.map(f64::to_bits) != value.number.map(f64::to_bits) {
        return None;
    }
    let (folded, numbers) = (fold_numbers(&lanes)?, Vec::from_iter(lanes.iter().flatten().copied()));
    Some(match folded {
        _ if folded.starts_with("all ") && own.is_some() => Row::of("in all lanes", context.theme.faint),
        _ if folded.contains(" .. ") => {
            Row::of(format!("{folded}  {}", sparkline(&numbers)), context.theme.across_lanes)
        }
        _ => Row::of(folded, context.theme.across_lanes),
    })
}

fn sparkline(numbers: &[f64]) -> String {
    const BARS: [char; 7] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇'];
    let finite = || numbers.iter().copied().filter(|number| number.is_finite());
    let (low, high) = (finite().fold(f64::MAX, f64::min), finite().fold(f64::MIN, f64::max));
    let bar = |lanes: &[f64]| match lanes.iter().sum::<f64>() / lanes.len() as f64 {
        mean if mean.is_finite() => {
            BARS[(((mean - low) / (high - low) * BARS.len() as f64) as usize).min(BARS.len() - 1)]
        }
        _ => '!',
    };
    numbers.chunks(numbers.len().div_ceil(SPARK_WIDTH)).map(bar).collect()
}
