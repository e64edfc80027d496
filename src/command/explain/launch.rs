//! The lines of `backtrace launch`.

use wavebreak_api::{Claim, RecordedLaunch, StackEnd};

use super::wording;
use crate::command::describe;
use crate::text::{Role, Text};

pub fn launch_lines(claim: &Claim<RecordedLaunch>) -> Vec<Text> {
    let launch = match claim {
        Claim::Exact(launch) | Claim::Inferred(launch) => launch,
        Claim::Unknown(reason) => return vec![unknown_launch(reason).into()],
    };
    let which = launch
        .ordinal
        .map_or("Launched".into(), |ordinal| format!("Recorded launch {ordinal} of this kernel,"));
    let heading = format!("{which} by thread {} ({}):", launch.thread, wording::certainty(claim));
    let end = match &launch.stack.end {
        StackEnd::Outermost => None,
        StackEnd::More => Some(Text::styled(Role::Note, "(More stack frames were not recorded.)")),
        StackEnd::Stopped(reason) => Some(describe::stopped_backtrace(reason)),
    };
    [heading.into()]
        .into_iter()
        .chain(launch.stack.frames.iter().map(describe::numbered_frame))
        .chain(end)
        .collect()
}

pub fn unknown_launch(reason: &str) -> String {
    format!("The launch is unknown: {reason}.")
}
