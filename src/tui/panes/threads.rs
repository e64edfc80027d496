//! The host's threads, as 1.1 and 1.2, and each GPU as one more, 1.-1.

use std::sync::Arc;

use ratatui::layout::Size;
use wavebreak_api::request::{ListAgents, ListTasks};
use wavebreak_api::{AgentInfo, Task, TaskFilter, TaskInfo, Window};

use super::{Kind, Outline, Pane, has_changed};
use crate::counting::counted;
use crate::tui::action::Action;
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::row::{Row, shortened};
use crate::tui::scroll::Scroll;
use crate::tui::wording::{current_mark, short_function, short_line};

pub const KIND: Kind =
    Kind { hints: &[(Action::Open, "select")], ..Kind::new::<ThreadsPane>("threads", "Threads") };

const PAGE: usize = 16;
const NAME_COLUMN: usize = 7;
const NAME_WIDTH: usize = 10;
const FUNCTION_WIDTH: usize = 32;

#[derive(Default)]
struct ThreadsPane {
    /// They come first: a runtime's helper threads would push them out of view.
    agents: Arc<Vec<AgentInfo>>,
    followed: Option<Task>,
}

impl Pane for ThreadsPane {
    fn outline(&mut self, context: &Context, _: Size, scroll: &mut Scroll) -> Result<Outline, Missing> {
        let focus = context.focus()?;
        let threads = context.data.ask(ListTasks {
            filter: TaskFilter::Threads,
            window: Window::ALL,
            with_frames: false,
        });
        self.agents = context.data.ask(ListAgents {})?;
        let threads = threads?;
        let thread = threads.tasks.iter().position(|task| task.focus.task == focus.task);
        let agent =
            context.wave().ok().and_then(|wave| self.agents.iter().position(|agent| agent.id == wave.agent));
        if let Some(row) = agent.or(thread.map(|index| self.agents.len() + index))
            && has_changed(&mut self.followed, focus.task)
        {
            scroll.reveal(row);
        }
        let gpus = if self.agents.is_empty() {
            String::new()
        } else {
            format!("{}, ", counted(self.agents.len(), "GPU"))
        };
        let detail = format!("{gpus}{} on the host", threads.total);
        Ok(Outline { rows: self.agents.len() + threads.total, detail, ..Outline::default() })
    }

    fn row(&self, index: usize, context: &Context) -> Row {
        let row = match self.agents.get(index) {
            Some(agent) => agent_row(agent, context),
            None => self.thread(index, context).map(|thread| thread_row(&thread, context)),
        };
        row.unwrap_or_else(|missing| Row::of(format!(" {missing}"), context.theme.faint))
    }

    fn act(&mut self, action: Action, cursor: usize, context: &Context) -> Option<Effect> {
        let id = match self.agents.get(cursor) {
            _ if action != Action::Open => return None,
            Some(agent) => context.agent_names(agent.id).ok()?.0,
            None => self.thread(cursor, context).ok()?.focus.task.number().to_string(),
        };
        Some(Effect::Run(format!("thread {id}")))
    }
}

impl ThreadsPane {
    fn thread(&self, row: usize, context: &Context) -> Result<TaskInfo, Missing> {
        let index = row - self.agents.len();
        let window = Window { first: index / PAGE * PAGE, limit: PAGE };
        let page = context.data.ask(ListTasks { filter: TaskFilter::Threads, window, with_frames: true })?;
        page.tasks.get(index % PAGE).cloned().ok_or(Missing::Waiting)
    }
}

fn labelled(is_focus: bool, id: &str, name: &str, context: &Context) -> Row {
    let theme = &context.theme;
    let row = current_mark(is_focus, theme)
        .with(id, if is_focus { theme.current } else { theme.faint })
        .at(NAME_COLUMN);
    let row = row.plain(shortened(name, NAME_WIDTH)).at(NAME_COLUMN + NAME_WIDTH + 1);
    row.current_if(is_focus, theme)
}

fn thread_row(thread: &TaskInfo, context: &Context) -> Row {
    let (theme, number) = (&context.theme, thread.focus.task.number());
    let row = labelled(
        context.is_focus(number),
        &format!("{}.{number}", thread.focus.process),
        &thread.name,
        context,
    );
    let Some(frame) = &thread.frame else { return row.with("running", theme.faint) };
    let Some(function) = frame.function.as_ref().map(|name| short_function(name, FUNCTION_WIDTH)) else {
        let library = frame.module.as_ref().and_then(|path| path.rsplit('/').next());
        return row
            .with(library.map_or(frame.pc.to_string(), |library| format!("in {library}")), theme.faint);
    };
    row.with(function, theme.function)
        .plain(' ')
        .with(frame.source.as_ref().map(short_line).unwrap_or_default(), theme.file)
}

fn agent_row(agent: &AgentInfo, context: &Context) -> Result<Row, Missing> {
    let is_focus = context.wave().is_ok_and(|wave| wave.agent == agent.id);
    let row = labelled(is_focus, &context.agent_names(agent.id)?.0, &agent.architecture, context);
    let groups = context.wave_groups()?;
    let own = || groups.iter().filter(|group| group.agent == agent.id);
    Ok(match own().next() {
        _ if !agent.supported => row.with("cannot be debugged", context.theme.warning),
        None => row.with("idle", context.theme.faint),
        Some(first) => row.with(short_function(&first.kernel, FUNCTION_WIDTH), context.theme.function).with(
            format!(" {}", counted(own().map(|group| group.waves.len()).sum::<usize>(), "wave")),
            context.theme.faint,
        ),
    })
}
