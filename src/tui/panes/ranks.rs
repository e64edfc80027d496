//! The ranks of an MPI job, grouped by where they are.

use std::sync::Arc;

use ratatui::layout::Size;
use wavebreak_api::RankGroup;
use wavebreak_api::request::GroupRanks;

use super::{Kind, Outline, Pane};
use crate::command::job::ranks::state_text;
use crate::counting::counted;
use crate::tui::action::Action;
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::row::{Row, shortened};
use crate::tui::scroll::Scroll;
use crate::tui::wording::current_mark;

pub const KIND: Kind =
    Kind { hints: &[(Action::Open, "select")], ..Kind::new::<RanksPane>("ranks", "Ranks") };

const WIDEST_LIST: usize = 16;

#[derive(Default)]
struct RanksPane {
    groups: Arc<Vec<RankGroup>>,
}

impl Pane for RanksPane {
    fn outline(&mut self, context: &Context, _: Size, _: &mut Scroll) -> Result<Outline, Missing> {
        let ranks = context.selected.ranks.as_ref().ok_or("No MPI job is running.")?;
        self.groups = context.data.ask(GroupRanks {})?;
        let nodes: std::collections::BTreeSet<_> =
            self.groups.iter().flat_map(|group| &group.nodes).collect();
        let detail = format!("{} on {}", ranks.size, counted(nodes.len(), "node"));
        Ok(Outline { rows: self.groups.len(), detail, ..Outline::default() })
    }

    fn row(&self, index: usize, context: &Context) -> Row {
        let (group, theme) = (&self.groups[index], &context.theme);
        let is_selected =
            context.selected.ranks.as_ref().is_some_and(|ranks| group.ranks.0.contains(&ranks.rank));
        let list = |group: &RankGroup| shortened(&group.ranks.to_string(), WIDEST_LIST);
        let mark = current_mark(is_selected, theme);
        let column =
            mark.width() + 1 + self.groups.iter().map(|group| list(group).chars().count()).max().unwrap_or(0);
        let row = mark.with(list(group), if is_selected { theme.current } else { theme.heading }).at(column);
        let row = row.with_spans(state_text(&group.state).spans(), theme);
        row.current_if(is_selected, theme)
    }

    fn act(&mut self, action: Action, cursor: usize, _: &Context) -> Option<Effect> {
        let group = self.groups.get(cursor).filter(|_| action == Action::Open)?;
        Some(Effect::Run(format!("ranks {}", group.ranks)))
    }
}
