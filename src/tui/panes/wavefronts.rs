//! The waves on the GPUs: by dispatch, then in groups that have the same stack and state, the rarest first.

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::layout::Size;
use ratatui::style::Style;
use wavebreak_api::request::{ListTasks, SummariseWaves};
use wavebreak_api::{
    AlikeWaves, DispatchId, DispatchOutline, DispatchWaves, NamedPlace, Task, TaskDetail, TaskFilter,
    TaskNumber, WaveInfo, WaveState, Window,
};

use super::lanes::Strip;
use super::{Kind, Outline, Pane};
use crate::command::explain::wording;
use crate::counting::{counted, grouped};
use crate::tui::action::{Action, Direction};
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::row::Row;
use crate::tui::scroll::Scroll;
use crate::tui::wording::{coordinates, current_mark, fold_mark, short_function, short_line};

pub const KIND: Kind = Kind {
    hints: &[
        (Action::Open, "open"),
        (Action::Lane(Direction::Next), "next lane"),
        (Action::WorkItemDialog, "work-item"),
    ],
    ..Kind::new::<WavefrontsPane>("waves", "Wavefronts")
};

const PAGE: u32 = 64;
const LANES_PER_GLYPH: usize = 8;

/// The index of a dispatch, and that of one of its groups.
type GroupIndex = (usize, usize);

#[derive(Clone, Copy, PartialEq)]
enum Item {
    /// With the index of its first dispatch.
    Queue(usize),
    Dispatch(usize),
    Group(GroupIndex),
    Wave(TaskNumber),
}

type GroupKey = (Option<DispatchId>, WaveState, Vec<NamedPlace>);

#[derive(Default)]
struct WavefrontsPane {
    dispatches: Arc<Vec<DispatchWaves>>,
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
        let (focus, width) = (context.focus()?, usize::from(size.width));
        let (dispatches, is_fresh) = context.data.with_freshness(|| context.data.ask(SummariseWaves {}));
        self.dispatches = dispatches?;
        let first = &self.dispatches.first().ok_or("No waves are on a GPU.")?.dispatch;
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

        let has_one_queue = self.dispatches.iter().all(|waves| waves.dispatch.queue == first.queue);
        let waves: usize = self.dispatches.iter().map(|waves| waves.dispatch.waves).sum();
        let headings: usize = self.dispatches.iter().map(|waves| 1 + waves.groups.len()).sum();
        let detail = if has_one_queue { queue_name(first, context) } else { counted(waves, "wave") };
        self.all_fit = header.len() + headings + waves <= size.height.into();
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
        match self.items[index] {
            Item::Queue(first) => {
                Row::of(format!(" {}", queue_name(&self.dispatches[first].dispatch, context)), theme.heading)
            }
            Item::Dispatch(dispatch) => self.dispatch_row(&self.dispatches[dispatch].dispatch, context),
            Item::Group(group) => self.group_row(group, context),
            Item::Wave(number) => {
                let is_focus = context.is_focus(number);
                let row = current_mark(is_focus, theme)
                    .with(format!("  wave {number:<3} "), if is_focus { theme.current } else { theme.faint })
                    .then(wave(number, context).map(|wave| wave_row(&wave, context)).unwrap_or_default());
                row.current_if(is_focus, theme)
            }
        }
    }

    fn act(&mut self, action: Action, cursor: usize, _: &Context) -> Option<Effect> {
        let (group, open) = match (action, *self.items.get(cursor)?) {
            (Action::Open, Item::Wave(number)) => return Some(Effect::Run(format!("thread {number}"))),
            (Action::Open, Item::Group(group)) => (group, !self.is_open(group)),
            (Action::Sideways(direction), Item::Group(group)) => (group, direction == Direction::Next),
            (Action::Current, _) => {
                self.followed = None;
                return Some(Effect::Nothing);
            }
            _ => return None,
        };
        self.chosen.insert(self.key(group), open);
        Some(Effect::Nothing)
    }

    fn click_header(&self, line: usize, column: usize, _: &Context) -> Option<Effect> {
        Some(Effect::Run(format!("lane {}", self.strip.as_ref()?.lane_at(line, column)?)))
    }
}

impl WavefrontsPane {
    fn list_items(&mut self, has_one_queue: bool) {
        let mut last_queue = None;
        for (index, DispatchWaves { dispatch, groups }) in self.dispatches.iter().enumerate() {
            if last_queue.replace(dispatch.queue) != Some(dispatch.queue) && !has_one_queue {
                self.items.push(Item::Queue(index));
            }
            self.items.push(Item::Dispatch(index));
            for (position, group) in groups.iter().enumerate() {
                self.items.push(Item::Group((index, position)));
                if self.is_open((index, position)) {
                    self.items.extend(group.waves.waves().map(Item::Wave));
                }
            }
        }
    }

    fn group(&self, (dispatch, position): GroupIndex) -> &AlikeWaves {
        &self.dispatches[dispatch].groups[position]
    }

    fn key(&self, index: GroupIndex) -> GroupKey {
        let group = self.group(index);
        (self.dispatches[index.0].dispatch.grid.map(|grid| grid.dispatch), group.state, group.stack.clone())
    }

    fn is_open(&self, group: GroupIndex) -> bool {
        self.chosen.get(&self.key(group)).copied().unwrap_or(self.all_fit)
    }

    fn holds_focus(&self, item: Item, context: &Context) -> bool {
        match item {
            Item::Group(group) => context
                .selected
                .focus
                .is_some_and(|focus| self.group(group).waves.contains(focus.task.number())),
            Item::Wave(number) => context.is_focus(number),
            Item::Queue(_) | Item::Dispatch(_) => false,
        }
    }

    fn dispatch_row(&self, dispatch: &DispatchOutline, context: &Context) -> Row {
        let (theme, waves) = (&context.theme, grouped(dispatch.waves as u64));
        let name = Row::of(
            format!(" {} ", short_function(&dispatch.kernel, (self.width / 3).max(8))),
            theme.function,
        );
        let Some(grid) = dispatch.grid else {
            return name.plain(format!(" {}", counted(dispatch.waves, "wave")));
        };
        name.with(format!("dispatch {} ", grid.dispatch), theme.faint)
            .plain(format!(" {waves} of {}", grouped(grid.waves)))
            .with(" waves, ", theme.faint)
            .plain(format!("{} of {}", grouped(grid.resident_work_groups), grouped(grid.work_groups)))
            .with(" groups on the GPU", theme.faint)
    }

    fn group_row(&self, index: GroupIndex, context: &Context) -> Row {
        let (theme, group, is_open) = (&context.theme, self.group(index), self.is_open(index));
        let (state, style) = state_name(group.state, context);
        let mut places = group
            .stack
            .iter()
            .map(|place| place.source.as_ref().map_or_else(|| wording::place(place).to_string(), short_line));
        current_mark(!is_open && self.holds_focus(Item::Group(index), context), theme)
            .then(fold_mark(is_open, theme))
            .plain(format!("{} ", grouped(group.waves.count as u64)))
            .with(format!("{state} "), style)
            .with(places.next().unwrap_or_default(), theme.file)
            .plain(format!(" {}", wording::coordinates(&group.waves)))
            .with(places.map(|caller| format!(" from {caller}")).collect::<String>(), theme.faint)
    }
}

/// Waves are asked for a page at a time.
fn wave(number: TaskNumber, context: &Context) -> Option<WaveInfo> {
    let first = number.0 / PAGE * PAGE;
    let filter = TaskFilter::Numbers(vec![(TaskNumber(first), TaskNumber(first + (PAGE - 1)))]);
    let list = context.data.ask(ListTasks { filter, window: Window::ALL, with_frames: false }).ok()?;
    match &list.tasks.iter().find(|task| task.focus.task.number() == number)?.detail {
        TaskDetail::Wave(wave) => Some(wave.clone()),
        TaskDetail::Thread(_) => None,
    }
}

fn queue_name(dispatch: &DispatchOutline, context: &Context) -> String {
    let (id, architecture) = context.agent_names(dispatch.agent).unwrap_or_default();
    format!("{id} {architecture} queue {}", dispatch.queue)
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
