//! The list of breakpoints.

use anyhow::{Context as _, Result};
use ratatui::layout::Size;
use wavebreak_api::{Breakpoint, Trigger};

use super::{Kind, Outline, Pane};
use crate::command::{lines_of, watchpoints};
use crate::counting::counted;
use crate::tui::action::Action;
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::row::Row;
use crate::tui::scroll::Scroll;
use crate::tui::wording::{breakpoint_mark, short_function, short_line};

pub const KIND: Kind = Kind {
    hints: &[
        (Action::Toggle, "enable"),
        (Action::Edit, "condition"),
        (Action::Delete, "delete"),
        (Action::Add, "add"),
        (Action::Open, "show"),
    ],
    shows_values: false,
    ..Kind::new::<BreakpointsPane>("breakpoints", "Breakpoints")
};

const FUNCTION_WIDTH: usize = 32;

#[derive(Default)]
struct BreakpointsPane;

impl Pane for BreakpointsPane {
    fn outline(&mut self, context: &Context, _: Size, _: &mut Scroll) -> Result<Outline, Missing> {
        if context.breakpoints.is_empty() {
            let [toggle, dialog] = [Action::ToggleBreakpoint, Action::BreakpointsDialog]
                .map(|action| context.keymap.key_for(action));
            return Err(Missing::Because(format!(
                "None. {toggle} sets one on a line; {dialog} offers kernels and API calls."
            )));
        }
        Ok(Outline { rows: context.breakpoints.len(), ..Outline::default() })
    }

    fn row(&self, index: usize, context: &Context) -> Row {
        let Some(breakpoint) = context.breakpoints.values().nth(index) else { return Row::default() };
        let theme = &context.theme;
        let awaited = breakpoint.awaits_device_code.as_ref().and_then(|code| code.function.as_ref());
        let function =
            breakpoint.locations.first().and_then(|location| location.function.as_ref()).or(awaited);
        let hits =
            if breakpoint.hits > 0 { format!(" {}", counted(breakpoint.hits, "hit")) } else { String::new() };
        breakpoint_mark([breakpoint].into_iter(), theme)
            .with(format!(" {}", breakpoint.id), theme.faint)
            .at(5)
            .with(lines_of(breakpoint).next().map_or_else(|| trigger(breakpoint), short_line), theme.file)
            .with(
                function.map_or(String::new(), |name| format!(" {}", short_function(name, FUNCTION_WIDTH))),
                theme.function,
            )
            .plain(
                breakpoint
                    .spec
                    .condition
                    .as_ref()
                    .map_or(String::new(), |condition| format!(" if {condition}")),
            )
            .with(format!(" {}", remarks(breakpoint)), theme.faint)
            .with_trailer(Row::of(hits, theme.faint))
    }

    fn act(&mut self, action: Action, cursor: usize, context: &Context) -> Option<Effect> {
        if action == Action::Add {
            return Some(Effect::Perform(Action::BreakpointsDialog));
        }
        let breakpoint @ Breakpoint { id, spec, .. } = context.breakpoints.values().nth(cursor)?;
        Some(match action {
            Action::Open => Effect::ShowSource(lines_of(breakpoint).next()?.clone()),
            Action::Toggle => {
                Effect::Run(format!("{} {id}", if spec.enabled { "disable" } else { "enable" }))
            }
            Action::Delete => Effect::Run(format!("delete {id}")),
            Action::Edit => {
                Effect::ask(format!("Stop at {id} only if"), spec.condition.clone().unwrap_or_default())
            }
            _ => return None,
        })
    }

    fn answer(&mut self, _: Action, condition: &str, cursor: usize, context: &Context) -> Result<Effect> {
        let id = context.breakpoints.keys().nth(cursor).context("The breakpoint has gone.")?;
        Ok(Effect::Run(format!("condition {id} {condition}")))
    }
}

fn trigger(breakpoint: &Breakpoint) -> String {
    match &breakpoint.spec.trigger {
        Trigger::At(place) => place.to_string(),
        Trigger::Watch(spec) => watchpoints::watch_command(spec),
        Trigger::Catch(catch) => format!("catch {}", watchpoints::catch_arguments(catch)),
    }
}

fn remarks(breakpoint: &Breakpoint) -> String {
    let Breakpoint { spec, locations, awaits_device_code, .. } = breakpoint;
    let is_pending =
        matches!(spec.trigger, Trigger::At(_)) && locations.is_empty() && awaits_device_code.is_none();
    let remarks = [
        (!spec.enabled).then(|| "disabled".into()),
        spec.temporary.then(|| "once".into()),
        is_pending.then(|| "pending".into()),
        awaits_device_code.as_ref().map(|_| "waits for device code".into()),
        (locations.len() > 1).then(|| counted(locations.len(), "place")),
        (spec.ignore_count > 0).then(|| format!("ignores {}", spec.ignore_count)),
        spec.task.map(|task| format!("thread {task}")),
    ];
    remarks.into_iter().flatten().collect::<Vec<String>>().join(", ")
}
