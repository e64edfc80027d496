//! The program's OpenCL, OpenGL and HIP objects, as a tree.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use ratatui::layout::Size;
use wavebreak_api::request::Explore;
use wavebreak_api::{ApiObject, Breakpoint, Exploration, ObjectDetail, ObjectId, Trigger};

use super::{Kind, MEMORY, Outline, Pane};
use crate::command::explorer::wording;
use crate::tui::action::{Action, Direction};
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::row::Row;
use crate::tui::scroll::Scroll;
use crate::tui::wording::{fold_mark, short_line};

pub const KIND: Kind = Kind {
    aliases: &["contexts"],
    hints: &[
        (Action::Open, "open"),
        (Action::Format, "view as"),
        (Action::ToggleBreakpoint, "break"),
        (Action::ShowMemory, "memory"),
    ],
    ..Kind::new::<ExplorerPane>("explorer", "Explorer")
};

#[derive(Default)]
struct ExplorerPane {
    exploration: Arc<Exploration>,
    /// For each row, the indices that lead down to its object.
    rows: Vec<Vec<usize>>,
    folded: HashSet<ObjectId>,
}

impl Pane for ExplorerPane {
    fn outline(&mut self, context: &Context, size: Size, _: &mut Scroll) -> Result<Outline, Missing> {
        context.focus()?;
        self.exploration = context.data.ask(Explore {})?;
        let gaps = self.exploration.gaps.iter().map(|&(api, gap)| wording::gap(api, gap));
        if self.exploration.objects.is_empty() {
            let reasons = gaps.reduce(|all, gap| format!("{all}\n{gap}"));
            return Err(Missing::Because(reasons.unwrap_or(wording::NO_OBJECTS.into())));
        }
        let header =
            gaps.flat_map(|gap| Row::of(gap, context.theme.warning).wrapped(size.width.into())).collect();
        self.rows.clear();
        add_rows(&self.exploration.objects, &[], &self.folded, &mut self.rows);
        Ok(Outline { rows: self.rows.len(), header, ..Outline::default() })
    }

    fn row(&self, index: usize, context: &Context) -> Row {
        let Some(object) = self.object(index) else { return Row::default() };
        let (theme, depth) = (&context.theme, self.rows[index].len() - 1);
        let mark = match object.children.is_empty() {
            true => Row::default().plain("  "),
            false => fold_mark(!self.folded.contains(&object.id), theme),
        };
        let title =
            Row::of(wording::title(object, depth), if depth == 0 { theme.heading } else { theme.variable });
        let row = Row::default().plain("  ".repeat(depth)).then(mark).then(title).plain(' ');
        let row = row.with_spans(wording::summary(object).spans(), theme);
        let made_at = object.made_by.as_ref().and_then(|site| site.source.as_ref());
        row.with(made_at.map_or(String::new(), |line| format!(" ({})", short_line(line))), theme.faint)
    }

    fn act(&mut self, action: Action, cursor: usize, context: &Context) -> Option<Effect> {
        let object = self.object(cursor)?;
        let (id, is_holder) = (object.id, !object.children.is_empty());
        let folds = match action {
            Action::Toggle => Some(!self.folded.contains(&id)),
            Action::Sideways(direction) => Some(direction == Direction::Previous),
            _ => None,
        };
        if let Some(folds) = folds.filter(|_| is_holder) {
            let has_changed = if folds { self.folded.insert(id) } else { self.folded.remove(&id) };
            return has_changed.then_some(Effect::Nothing);
        }
        Some(match (action, &object.detail) {
            (Action::Open, ObjectDetail::Memory(_)) => Effect::Run(format!("explore {id}")),
            (Action::Open, _) => wording::source_of(object)
                .map_or_else(|| Effect::Notice(format!("No source is known for {id}.")), Effect::ShowSource),
            (Action::Format, ObjectDetail::Memory(_)) => Effect::ask(format!("View {id} as"), ""),
            (Action::ShowMemory, ObjectDetail::Memory(memory)) => {
                Effect::Tell { pane: MEMORY, action: Action::Add, text: memory.address?.to_string() }
            }
            (Action::ToggleBreakpoint, ObjectDetail::Kernel { name, .. }) => toggle_at_kernel(name, context)?,
            _ => return None,
        })
    }

    fn answer(&mut self, _: Action, element: &str, cursor: usize, _: &Context) -> Result<Effect> {
        let object = self.object(cursor).context("The object has gone.")?;
        Ok(Effect::Run(format!("explore {} {element}", object.id)))
    }
}

impl ExplorerPane {
    fn object(&self, row: usize) -> Option<&ApiObject> {
        let (first, rest) = self.rows.get(row)?.split_first()?;
        rest.iter()
            .try_fold(self.exploration.objects.get(*first)?, |holder, &index| holder.children.get(index))
    }
}

fn add_rows(objects: &[ApiObject], above: &[usize], folded: &HashSet<ObjectId>, rows: &mut Vec<Vec<usize>>) {
    for (index, object) in objects.iter().enumerate() {
        let way = [above, &[index]].concat();
        rows.push(way.clone());
        if !folded.contains(&object.id) {
            add_rows(&object.children, &way, folded, rows);
        }
    }
}

/// The name comes from the program, and becomes a command only if it is no more than a name.
fn toggle_at_kernel(name: &str, context: &Context) -> Option<Effect> {
    let name = wavebreak_api::without_signature(name);
    let is_set_there = |breakpoint: &&Breakpoint| matches!(&breakpoint.spec.trigger, Trigger::At(place) if place.to_string() == name);
    let is_name =
        !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || "_:<>,* ".contains(letter));
    is_name.then(|| Effect::toggle(context.breakpoints.values().filter(is_set_there), name))
}
