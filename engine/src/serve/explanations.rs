//! Why the program has faulted or hangs, and what launched a dispatch.

use std::time::Duration;

use anyhow::{Result, ensure};
use wavebreak_api::request::{ExplainFault, ExplainHang, FindLaunch, RecallHang, Serve};
use wavebreak_api::{Claim, FaultExplanation, HangReport, RecordedLaunch};

use crate::debugger::Debugger;
use crate::explain::{explain_fault, explain_hang};

/// No other request is served meanwhile.
const LONGEST_SAMPLING: Duration = Duration::from_secs(600);

impl Serve<ExplainFault> for Debugger {
    fn serve(&mut self, ExplainFault { focus }: ExplainFault) -> Result<Option<FaultExplanation>> {
        let (process, shared) = self.stopped()?;
        explain_fault(process, shared, focus)
    }
}

impl Serve<ExplainHang> for Debugger {
    fn serve(&mut self, ExplainHang { milliseconds }: ExplainHang) -> Result<HangReport> {
        let duration = Duration::from_millis(milliseconds);
        ensure!(
            duration <= LONGEST_SAMPLING,
            "A program is sampled for {} seconds at most.",
            LONGEST_SAMPLING.as_secs()
        );
        explain_hang(self, duration)
    }
}

impl Serve<RecallHang> for Debugger {
    fn serve(&mut self, _: RecallHang) -> Result<Option<HangReport>> {
        Ok(self.process.as_ref().and_then(|process| process.notes.last_hang.clone()))
    }
}

impl Serve<FindLaunch> for Debugger {
    fn serve(&mut self, FindLaunch { focus }: FindLaunch) -> Result<Claim<RecordedLaunch>> {
        let (process, shared) = self.stopped()?;
        process.find_launch(shared, focus.task)
    }
}
