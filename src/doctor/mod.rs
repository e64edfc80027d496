//! `wavebreak doctor`: says what on this machine, and in a program, stands in the way of debugging.

mod trial;

use std::io::stdout;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use wavebreak_api::{Check, Finding, Severity};
use wavebreak_engine::diagnosis::{self, Examined};

use crate::plain::streams;
use crate::sim;
use crate::text::{Role, Text, json_line, one_line};

const SEVERITY_WIDTH: usize = "warning".len();
const TITLE_WIDTH: usize = "debug library".len();

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A program to check too; it is not run
    program: Option<PathBuf>,

    /// Print one JSON object
    #[arg(long)]
    json: bool,

    /// Check against a simulated GPU
    #[arg(long, value_name = "ARCH", num_args = 0..=1, require_equals = true)]
    sim: Option<Option<String>>,

    /// Where AMD's debug library is, in place of the usual search
    #[arg(long, value_name = "PATH")]
    dbgapi: Option<PathBuf>,

    /// Be the process that the doctor tries debugging on
    #[arg(long, hide = true, value_name = "RUNTIME")]
    be_patient: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report {
    /// Nothing blocks debugging.
    ok: bool,
    simulated_gpu: Option<String>,
    machine: Vec<Finding>,
    program: Vec<Finding>,
}

/// Call it before starting any thread.
pub fn run(args: Args) -> Result<ExitCode> {
    if let Some(runtime) = &args.be_patient {
        return trial::be_patient(runtime);
    }
    if let Some(architecture) = &args.sim {
        return sim::rerun(architecture.as_deref());
    }
    let report = examine(&args)?;
    match args.json {
        true => streams::write(stdout(), json_line(&serde_json::to_string(&report)?).as_bytes()),
        false => {
            let paint = if streams::wants_colour() { streams::coloured } else { Text::to_string };
            streams::write(stdout(), paint(&text(&report, &args)).as_bytes())
        }
    }
    Ok(if report.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn examine(args: &Args) -> Result<Report> {
    let Examined { findings: program, needs_no_gpu, library_path } =
        args.program.as_deref().map(diagnosis::examine_program).unwrap_or_default();
    let mut machine = diagnosis::examine_machine(args.dbgapi.as_deref());
    trial::add_findings(&mut machine, args.dbgapi.clone(), &library_path)?;
    for finding in machine.iter_mut().filter(|finding| needs_no_gpu && finding.check.concerns_only_gpus()) {
        finding.severity = finding.severity.min(Severity::Warning);
    }
    for finding in machine
        .iter_mut()
        .filter(|finding| finding.check == Check::Gpu && diagnosis::debuggable_architectures().is_empty())
    {
        finding
            .fix
            .iter_mut()
            .for_each(|fix| *fix += "; or debug on a simulated one, with `wavebreak --sim PROGRAM`");
    }
    let ok = machine.iter().chain(&program).all(|finding| finding.severity != Severity::Blocker);
    Ok(Report { ok, simulated_gpu: std::env::var("WAVEBREAK_SIMULATED_GPU").ok(), machine, program })
}

fn text(report: &Report, args: &Args) -> Text {
    let simulated = report.simulated_gpu.as_ref().map(|name| format!(", with a simulated {name}"));
    let mut text = section(format!("This machine{}", simulated.unwrap_or_default()), &report.machine);
    if let Some(path) = &args.program {
        text = text.then(section(path.display().to_string(), &report.program));
    }
    let blockers = report.machine.iter().chain(&report.program).filter(|it| it.severity == Severity::Blocker);
    text.plain(match blockers.count() {
        0 => "Nothing blocks debugging.\n".into(),
        1 => "1 problem blocks debugging.\n".into(),
        count => format!("{count} problems block debugging.\n"),
    })
}

fn section(heading: String, findings: &[Finding]) -> Text {
    let rows = findings.iter().map(rows);
    rows.fold(Text::styled(Role::Heading, one_line(&heading)).plain("\n"), Text::then).plain("\n")
}

fn rows(finding: &Finding) -> Text {
    let (role, severity) = match finding.severity {
        Severity::Ok => (Role::File, "ok"),
        Severity::Warning => (Role::Warning, "warning"),
        Severity::Blocker => (Role::Error, "BLOCKER"),
    };
    let row = Text::from("  ").with(role, format!("{severity:SEVERITY_WIDTH$}")).plain(format!(
        "  {:TITLE_WIDTH$}  {}\n",
        finding.check.title(),
        finding.text
    ));
    match &finding.fix {
        Some(fix) => row.plain(format!("  {:SEVERITY_WIDTH$}  {:TITLE_WIDTH$}  fix: {fix}\n", "", "")),
        None => row,
    }
}
