//! One expression in every member of a job, the odd one first.

use anyhow::Result;
use wavebreak_api::request::EvaluateLike;
use wavebreak_api::{ComparedValue, Failure, Likeness, Members, TaskDetail, WorkItem};

use crate::command::Interpreter;
use crate::command::arguments::required;
use crate::command::describe::{self, Table};
use crate::text::{Role, Text};

const MOST_ROWS: usize = 20;

type Outcome = Result<ComparedValue, Failure>;

pub fn compare(interpreter: &mut Interpreter, expression: &str) -> Result<()> {
    let expression = required(expression, "an expression")?.into();
    let (like, options) = (likeness(interpreter)?, interpreter.preferences.print.clone());
    let survey = interpreter.survey(EvaluateLike { like, expression, options })?;
    let rows = odd_first(&survey.answers);

    let mut table = Table::new(&["Where ", "Value"]);
    for (members, text) in rows.iter().take(MOST_ROWS) {
        table.row([Text::from(survey.kind.name(members) + " "), text.clone()]);
    }
    if rows.len() > MOST_ROWS {
        table.row([Text::styled(
            Role::Note,
            format!("and {} more values, nearer the median", rows.len() - MOST_ROWS),
        )]);
    }
    interpreter.say(table);
    Ok(())
}

fn likeness(interpreter: &mut Interpreter) -> Result<Likeness> {
    let focus = interpreter.live_focus()?;
    let work_item = match (interpreter.task_at(focus)?.detail, focus.lane) {
        (TaskDetail::Wave(wave), Some(lane)) => wave.position.zip(wave.work_item(lane)),
        _ => None,
    };
    Ok(Likeness {
        function: interpreter.selected_frame()?.function,
        work_item: work_item.map(|(position, item)| WorkItem::InGroup { group: position.group, item }),
    })
}

/// The rarest value first, and among equally rare numbers the farthest from the median. Failures come last.
fn odd_first(answers: &[(u32, Outcome)]) -> Vec<(Members, Text)> {
    let number_of = |outcome: &Outcome| outcome.as_ref().ok()?.value.number;
    let mut numbers: Vec<f64> = answers
        .iter()
        .filter_map(|(_, outcome)| number_of(outcome))
        .filter(|number| !number.is_nan())
        .collect();
    numbers.sort_by(f64::total_cmp);
    let median = numbers.get(numbers.len() / 2).copied().unwrap_or_default();

    let mut answers: Vec<_> = answers.iter().collect();
    // NaN has no sign after `abs`, and so is the farthest.
    let distance = |outcome| number_of(outcome).map_or(0.0, |number| (number - median).abs());
    answers.sort_by(|(_, one), (_, other)| distance(other).total_cmp(&distance(one)));
    let mut groups = Members::group(
        answers.into_iter().map(|(member, outcome)| (*member, (outcome.is_err(), text(outcome)))),
    );
    groups.sort_by_key(|(_, (has_failed, _))| *has_failed);
    groups.into_iter().map(|(members, (_, text))| (members, text)).collect()
}

fn text(outcome: &Outcome) -> Text {
    match outcome {
        Ok(ComparedValue { value, elsewhere: None }) => describe::value(value),
        Ok(ComparedValue { value, elsewhere: Some(function) }) => {
            describe::value(value).with(Role::Note, format!("  (in {function})"))
        }
        Err(failure) => Text::styled(Role::Note, format!("<{}>", failure.to_string().trim_end_matches('.'))),
    }
}
