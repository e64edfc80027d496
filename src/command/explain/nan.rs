//! The lines that tell where a NaN was made.

use wavebreak_api::{Claim, NanLane, NanOrigin};

use super::wording::{self, claim};
use crate::counting::{counted, runs};
use crate::text::{Role, Text};

const MOST_CASES: usize = 8;

pub fn nan_lines(origin: &NanOrigin) -> Vec<Text> {
    let mut lines = vec!["A NaN was made:".into()];
    lines.extend(claim("instruction", &origin.instruction, |instruction| {
        vec![wording::placed(&instruction.place), wording::instruction(instruction)]
    }));
    let mut cases: Vec<Vec<&NanLane>> = Vec::new();
    for lane in &origin.lanes {
        match cases.iter_mut().find(|case| case[0].operands == lane.operands) {
            Some(case) => case.push(lane),
            None => cases.push(vec![lane]),
        }
    }
    for case in cases.iter().take(MOST_CASES) {
        let is_exact = case[0].operands.iter().all(|(_, value)| value.is_exact());
        lines.extend(claim("operands", &Claim::new(case, is_exact), |case| vec![case_line(case)]));
    }
    let more: usize = cases.iter().skip(MOST_CASES).map(Vec::len).sum();
    lines.extend(
        (more > 0).then(|| format!("  {} of this wave made one too.", counted(more, "more lane")).into()),
    );
    lines
}

/// Lanes that had the same operands.
fn case_line(lanes: &[&NanLane]) -> Text {
    let operand = |(name, value): &(String, Claim<String>)| match value {
        Claim::Exact(value) | Claim::Inferred(value) if value == name => value.clone(),
        Claim::Exact(value) | Claim::Inferred(value) => format!("{name} = {value}"),
        Claim::Unknown(reason) => format!("{name} = <{reason}>"),
    };
    let operands: Vec<_> = lanes[0].operands.iter().map(operand).collect();
    let numbers = runs(lanes.iter().map(|lane| lane.id.lane.0));
    Text::from(format!(
        "{} in {}",
        operands.join(", "),
        wording::work_items(lanes.iter().map(|lane| lane.id))
    ))
    .with(Role::Note, format!("  [lane {numbers}]"))
}
