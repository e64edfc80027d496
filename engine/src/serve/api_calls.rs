//! The statistics of API calls. They can be had while the program runs, and after it has ended.

use anyhow::Result;
use wavebreak_api::ApiStatistics;
use wavebreak_api::request::*;

use crate::debugger::Debugger;

impl Serve<GetApiStatistics> for Debugger {
    fn serve(&mut self, GetApiStatistics { context }: GetApiStatistics) -> Result<ApiStatistics> {
        self.count_recorded_calls();
        let is_counting = self.shared.settings.api_statistics;
        Ok(ApiStatistics { is_counting, ..self.shared.statistics.summary(context)? })
    }
}

impl Serve<ResetApiStatistics> for Debugger {
    fn serve(&mut self, _: ResetApiStatistics) -> Result<()> {
        self.count_recorded_calls();
        self.shared.statistics.reset();
        Ok(())
    }
}

impl Debugger {
    fn count_recorded_calls(&mut self) {
        if let Some(process) = &mut self.process {
            process.count_recorded_calls(&mut self.shared);
        }
    }
}
