//! A report for people, in the words of the commands `fault`, `hang`, `waves` and `stacks`.

use wavebreak_api::{MemberKind, Members, Survey};

use super::findings::{Occasion, ProcessReport, Report};
use crate::command::explain::{fault_lines, hang_lines, stack_lines, wave_lines};
use crate::command::{describe_frame, job};
use crate::text::{Text, one_line};

/// A job's command line can fill pages.
const LONGEST_COMMAND: usize = 200;

pub fn render(report: &Report) -> String {
    let mut paragraphs = vec![heading(report)];
    paragraphs.push(roll_call(&report.processes));
    paragraphs.extend(report.processes.iter().filter_map(|process| process.fault.as_ref().map(fault_lines)));
    paragraphs.extend(match &report.processes[..] {
        [process] => of_one(process),
        processes => of_several(processes),
    });
    paragraphs.push(report.warnings.iter().map(|warning| format!("Note: {warning}").into()).collect());
    let versions: Vec<_> = report.versions.iter().map(|it| format!("{} {}", it.name, it.version)).collect();
    paragraphs.push(vec![format!("Versions: {}", versions.join("; ")).into()]);

    let lines = |paragraph: &Vec<Text>| paragraph.iter().map(|line| format!("{line}\n")).collect::<String>();
    paragraphs.iter().filter(|paragraph| !paragraph.is_empty()).map(lines).collect::<Vec<_>>().join("\n")
}

fn heading(report: &Report) -> Vec<Text> {
    let title = Text::from(format!("wavebreak report on {}: ", report.host));
    let mut lines = match &report.occasion {
        Occasion::Fault { signal, thread, frame, .. } => {
            vec![title.plain(format!("{} in {thread}", signal.full_text())), describe_frame(frame)]
        }
        Occasion::Timeout { seconds } => vec![title.plain(format!("still running after {seconds} s"))],
        Occasion::Request => vec![title.plain("a look at a running job")],
    };
    lines.push(format!("The job was paused for {} ms.", report.paused_milliseconds).into());
    lines
}

fn roll_call(processes: &[ProcessReport]) -> Vec<Text> {
    let command = |process: &ProcessReport| {
        one_line(&process.command_line).chars().take(LONGEST_COMMAND).collect::<String>()
    };
    let alike = Members::group(processes.iter().map(|process| (process.pid, command(process))));
    alike
        .iter()
        .map(|(pids, command)| format!("{}: {command}", MemberKind::Process.name(pids)).into())
        .collect()
}

fn of_one(process: &ProcessReport) -> [Vec<Text>; 2] {
    // The account of a hang groups the waves itself.
    let state = match &process.hang {
        Some(hang) => hang_lines(hang),
        None if process.waves.is_empty() => Vec::new(),
        None => wave_lines(&process.waves),
    };
    [state, stack_lines(&process.stacks)]
}

fn of_several(processes: &[ProcessReport]) -> [Vec<Text>; 2] {
    [
        job::hang::hang_lines(&survey(processes, |process| process.hang.clone())),
        job::merged::stack_lines(&survey(processes, |process| Some(process.stacks.clone()))),
    ]
}

fn survey<T>(processes: &[ProcessReport], answer: impl Fn(&ProcessReport) -> Option<T>) -> Survey<T> {
    let answers = processes.iter().filter_map(|process| Some((process.pid, Ok(answer(process)?))));
    Survey { kind: MemberKind::Process, answers: answers.collect() }
}
