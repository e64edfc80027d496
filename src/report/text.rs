//! A report for people, in the words of the commands `fault`, `hang`, `waves` and `stacks`.

use super::findings::{Occasion, ProcessReport, Report};
use crate::command::describe_frame;
use crate::command::explain::{fault_lines, hang_lines, stack_lines, wave_lines};
use crate::text::Text;

/// A job's command line can fill pages.
const LONGEST_COMMAND: usize = 200;

pub fn render(report: &Report) -> String {
    let mut paragraphs = vec![heading(report)];
    for (process, pids, findings) in alike(&report.processes) {
        let command: String = process.command_line.chars().take(LONGEST_COMMAND).collect();
        let plural = if pids.len() > 1 { "es" } else { "" };
        paragraphs.push(vec![format!("Process{plural} {}: {command}", pids.join(", ")).into()]);
        paragraphs.extend(findings);
    }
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

/// The first process, the pids and the paragraphs of each set of processes of which the same is said.
fn alike(processes: &[ProcessReport]) -> Vec<(&ProcessReport, Vec<String>, Vec<Vec<Text>>)> {
    let mut sets: Vec<(&ProcessReport, Vec<String>, Vec<Vec<Text>>)> = Vec::new();
    for process in processes {
        let (pid, said) = (process.pid.to_string(), findings(process));
        match sets.iter_mut().find(|set| set.0.command_line == process.command_line && set.2 == said) {
            Some((_, pids, _)) => pids.push(pid),
            None => sets.push((process, vec![pid], said)),
        }
    }
    sets
}

fn findings(process: &ProcessReport) -> Vec<Vec<Text>> {
    // The account of a hang groups the waves itself.
    let waves = (process.hang.is_none() && !process.waves.is_empty()).then(|| wave_lines(&process.waves));
    let (fault, hang) = (process.fault.as_ref().map(fault_lines), process.hang.as_ref().map(hang_lines));
    [fault, hang, waves, Some(stack_lines(&process.stacks))].into_iter().flatten().collect()
}
