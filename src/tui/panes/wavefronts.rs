//! The waves on the GPUs: by dispatch, then in groups that are at the same place for the same reason.

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::layout::Size;
use ratatui::style::Style;
use wavebreak_api::request::{ListDispatches, ListTasks};
use wavebreak_api::{
    DispatchId, DispatchInfo, SourceLine, Task, TaskDetail, TaskFilter, WaveGroup, WaveInfo, WaveState,
    Window,
};

use super::lanes::Strip;
use super::{Kind, Outline, Pane};
use crate::tui::action::{Action, Direction};
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::row::Row;
use crate::tui::scroll::Scroll;
use crate::tui::wording::{
    coordinates, counted, current_mark, fold_mark, grouped, short_function, short_line,
};

pub const KIND: Kind = Kind {
    hints: &[
        (Action::Open, "open"),
        (Action::Lane(Direction::Next), "next lane"),
        (Action::WorkItemDialog, "work-item"),
    ],
    ..Kind::new::<WavefrontsPane>("waves", "Wavefronts")
};

const PAGE: usize = 64;
const LANES_PER_GLYPH: usize = 8;

/// Each holds the index of its group, or of the first group under it.
#[derive(Clone, Copy, PartialEq)]
enum Item {
    Queue(usize),
    Dispatch(usize),
    Group(usize),
    Wave(usize, usize),
}

type GroupKey = (Option<DispatchId>, WaveState, Option<SourceLine>, Option<String>);

#[derive(Default)]
struct WavefrontsPane {
    groups: Arc<Vec<WaveGroup>>,
    items: Vec<Item>,
    /// What the user has opened or closed. The other groups are open if all their waves fit.
    chosen: HashMap<GroupKey, bool>,
    all_fit: bool,
    strip: Option<Strip>,
    followed: Option<(Task, u64)>,
    width: usize,
}

impl Pane for WavefrontsPane {
    fn outline(&mut self, context: &Context, size: Size, scroll: &mut Scroll) -> Result<Outline, Missing> {
        self.items.clear();
        let (groups, is_fresh) = context.data.with_freshness(|| context.wave_groups());
        self.groups = groups?;
        let first = self.groups.first().ok_or("No waves are on a GPU.")?;
        let (focus, width) = (context.focus()?, usize::from(size.width));
        self.width = width;
        self.strip = context.wave().ok().map(|wave| Strip {
            set: wave.active,
            used: wave.used(),
            size: wave.size,
            focus: focus.lane,
            width,
        });
        let strip = self.strip.as_ref().map(|strip| strip.rows(&context.theme));
        let header = strip.filter(|rows| rows.len() + 2 <= size.height.into()).unwrap_or_default();

        let has_one_queue = self.groups.iter().all(|group| group.queue == first.queue);
        let waves: usize = self.groups.iter().map(|group| group.waves.len()).sum();
        let detail = if has_one_queue { queue_name(first, context) } else { counted(waves, "wave") };
        self.all_fit = header.len() + 1 + self.groups.len() + waves <= size.height.into();
        self.list_items(has_one_queue);

        if self.followed != Some((focus.task, context.stops))
            && let Some(row) = self.items.iter().rposition(|&item| self.holds_focus(item, context))
        {
            self.followed = is_fresh.then_some((focus.task, context.stops));
            scroll.reveal(row);
        }
        Ok(Outline { rows: self.items.len(), detail, header, ..Outline::default() })
    }

    fn row(&self, index: usize, context: &Context) -> Row {
        let theme = &context.theme;
        let item = self.items[index];
        match item {
            Item::Queue(group) => {
                Row::of(format!(" {}", queue_name(&self.groups[group], context)), theme.heading)
            }
            Item::Dispatch(group) => self.dispatch_row(&self.groups[group], context),
            Item::Group(group) => {
                let group = &self.groups[group];
                let is_open = self.is_open(group);
                let (state, style) = state_name(group.state, context);
                let place =
                    group.source.as_ref().map(short_line).or(group.function.clone()).unwrap_or_default();
                current_mark(!is_open && self.holds_focus(item, context), theme)
                    .then(fold_mark(is_open, theme))
                    .plain(format!("{} ", grouped(group.waves.len() as u64)))
                    .with(format!("{state} "), style)
                    .with(place, theme.file)
            }
            Item::Wave(group, position) => {
                let number = self.groups[group].waves[position];
                let is_focus = context.is_focus(number);
                let row = current_mark(is_focus, theme)
                    .with(format!("  wave {number:<3} "), if is_focus { theme.current } else { theme.faint })
                    .then(
                        self.wave(group, position, context)
                            .map(|wave| wave_row(&wave, context))
                            .unwrap_or_default(),
                    );
                if is_focus { row.on(theme.current_row) } else { row }
            }
        }
    }

    fn act(&mut self, action: Action, cursor: usize, _: &Context) -> Option<Effect> {
        let (group, open) = match (action, *self.items.get(cursor)?) {
            (Action::Open, Item::Wave(group, position)) => {
                return Some(Effect::Run(format!("thread {}", self.groups[group].waves[position])));
            }
            (Action::Open, Item::Group(group)) => (group, !self.is_open(&self.groups[group])),
            (Action::Sideways(direction), Item::Group(group)) => (group, direction == Direction::Next),
            (Action::Current, _) => {
                self.followed = None;
                return Some(Effect::Nothing);
            }
            _ => return None,
        };
        self.chosen.insert(key(&self.groups[group]), open);
        Some(Effect::Nothing)
    }

    fn click_header(&self, line: usize, column: usize, _: &Context) -> Option<Effect> {
        Some(Effect::Run(format!("lane {}", self.strip.as_ref()?.lane_at(line, column)?)))
    }
}

impl WavefrontsPane {
    fn list_items(&mut self, has_one_queue: bool) {
        for (index, group) in self.groups.iter().enumerate() {
            let previous = index.checked_sub(1).map(|index| &self.groups[index]);
            let starts_queue = previous.is_none_or(|previous| previous.queue != group.queue);
            if starts_queue && !has_one_queue {
                self.items.push(Item::Queue(index));
            }
            if starts_queue || previous.is_some_and(|previous| previous.dispatch != group.dispatch) {
                self.items.push(Item::Dispatch(index));
            }
            self.items.push(Item::Group(index));
            if self.is_open(group) {
                self.items.extend((0..group.waves.len()).map(|position| Item::Wave(index, position)));
            }
        }
    }

    fn is_open(&self, group: &WaveGroup) -> bool {
        self.chosen.get(&key(group)).copied().unwrap_or(self.all_fit)
    }

    fn holds_focus(&self, item: Item, context: &Context) -> bool {
        match item {
            Item::Group(group) => self.groups[group].waves.iter().any(|&wave| context.is_focus(wave)),
            Item::Wave(group, position) => context.is_focus(self.groups[group].waves[position]),
            Item::Queue(_) | Item::Dispatch(_) => false,
        }
    }

    fn wave(&self, group: usize, position: usize, context: &Context) -> Option<WaveInfo> {
        let waves = &self.groups[group].waves;
        let page = waves.chunks(PAGE).nth(position / PAGE)?;
        let runs = page.chunk_by(|left, right| left.0 + 1 == right.0).map(|run| (run[0], run[run.len() - 1]));
        let request = ListTasks {
            filter: TaskFilter::Numbers(runs.collect()),
            window: Window::ALL,
            with_frames: false,
        };
        let list = context.data.ask(request).ok()?;
        match &list.tasks.iter().find(|task| task.focus.task.number() == waves[position])?.detail {
            TaskDetail::Wave(wave) => Some(wave.clone()),
            TaskDetail::Thread(_) => None,
        }
    }

    fn dispatch_row(&self, first: &WaveGroup, context: &Context) -> Row {
        let theme = &context.theme;
        let own =
            self.groups.iter().filter(|group| (group.queue, group.dispatch) == (first.queue, first.dispatch));
        let resident = grouped(own.map(|group| group.waves.len() as u64).sum());
        let dispatches = context.data.ask(ListDispatches {}).unwrap_or_default();
        let count = match dispatches.iter().find(|dispatch| Some(dispatch.id) == first.dispatch) {
            Some(dispatch) => format!(" {resident} of {}", grouped(total_waves(dispatch, first.wave_size))),
            None => format!(" {resident}"),
        };
        let row =
            Row::of(format!(" {} ", short_function(&first.kernel, (self.width / 3).max(8))), theme.function)
                .with(first.dispatch.map_or(String::new(), |id| format!("dispatch {id} ")), theme.faint)
                .plain(count);
        let unit =
            [" waves on the GPU", " waves"].into_iter().find(|unit| row.width() + unit.len() <= self.width);
        row.with(unit.unwrap_or_default(), theme.faint)
    }
}

fn key(group: &WaveGroup) -> GroupKey {
    (group.dispatch, group.state, group.source.clone(), group.function.clone())
}

fn queue_name(group: &WaveGroup, context: &Context) -> String {
    let (id, architecture) = context.agent_names(group.agent).unwrap_or_default();
    format!("{id} {architecture} queue {}", group.queue)
}

fn state_name(state: WaveState, context: &Context) -> (String, Style) {
    let theme = &context.theme;
    match state {
        WaveState::Signal(signal) => (signal.name(), theme.error),
        WaveState::Breakpoint => ("at breakpoint".into(), theme.breakpoint),
        WaveState::Barrier => ("at barrier".into(), theme.warning),
        WaveState::Paused => ("stopped at".into(), theme.faint),
    }
}

/// Its work-group, its place in that, and for every eight lanes whether all, some or none are active.
fn wave_row(wave: &WaveInfo, context: &Context) -> Row {
    let theme = &context.theme;
    let place =
        wave.position.map_or("(?)".into(), |at| format!("({})/{}", coordinates(at.group), at.index_in_group));
    let blocks = wave.active.0.to_le_bytes().into_iter().take(wave.size as usize / LANES_PER_GLYPH);
    let glyph = |block| match block {
        0 => '·',
        u8::MAX => '■',
        _ => '▪',
    };
    let glyphs: String = blocks.map(glyph).collect();
    Row::default()
        .plain(place)
        .at(11)
        .with(glyphs, theme.lane_active)
        .with(format!(" {}", wave.active.count()), theme.faint)
}

/// Work-groups at the edge of a grid that they do not divide are smaller, and may have fewer waves.
fn total_waves(dispatch: &DispatchInfo, wave_size: u32) -> u64 {
    let corner = |edges: u8| {
        let (groups, items) = (0..3).fold((1u64, 1u64), |(groups, items), axis| {
            let (grid, size) = (u64::from(dispatch.grid[axis]), u64::from(dispatch.group_size[axis].max(1)));
            let (count, extent) = if edges >> axis & 1 == 1 { (1, grid % size) } else { (grid / size, size) };
            (groups.saturating_mul(count), items.saturating_mul(extent))
        });
        groups.saturating_mul(items.div_ceil(wave_size.max(1).into()))
    };
    (0..8).map(corner).fold(0, u64::saturating_add)
}
