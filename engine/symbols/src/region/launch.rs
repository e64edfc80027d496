//! Finds the host's code that maps a region's data and launches it.

use std::ops::Range;

use memchr::memmem;
use wavebreak_api::SourceLine;

use super::Region;
use crate::{FileAddress, Function, Module};

/// `call`, which an offset of four bytes follows.
const CALL: u8 = 0xe8;
const CALL_SIZE: usize = 5;
/// `cmp $0,%eax`.
const UNOPTIMISED_TEST: &[u8] = &[0x83, 0xf8, 0x00];
/// The jumps and reloads that may follow the last call of a launch.
const LONGEST_TAIL: u64 = 48;
const LONGEST_LAUNCH: u64 = 1 << 20;

impl Module {
    /// `source` is the line of the code at `address`, which is in no region's parts.
    pub(super) fn launch_at(&self, address: FileAddress, source: &SourceLine) -> Option<&Region> {
        let function = self.function_at(address).filter(|_| !self.is_gpu_code())?;
        let known = self.launches_by_flang(&function);
        if !known.is_empty() {
            return known.into_iter().find_map(|(region, code)| code.contains(&address).then_some(region));
        }
        let earlier =
            |region: &&Region| region.directive.line <= source.line && region.directive.file == source.file;
        let region = self.regions().iter().filter(earlier).max_by_key(|region| region.directive.line)?;
        // A lambda may be defined within the region.
        let surrounds = function.declaration.as_ref().is_none_or(|own| own.line <= region.directive.line);
        (surrounds && source.line <= self.layout(region).last_line).then_some(region)
    }

    /// Where the statement of the row at `row_start` really begins. Flang may open that row within a launch.
    pub fn start_past_launch(&self, row_start: FileAddress) -> FileAddress {
        let end = || {
            self.regions().first()?;
            let launches = self.launches_by_flang(&*self.function_at(row_start)?);
            let (_, launch) = launches.into_iter().find(|(_, code)| code.contains(&row_start))?;
            (launch.end.plus(LONGEST_TAIL) < self.line_at(row_start)?.range.end).then_some(launch.end)
        };
        end().unwrap_or(row_start)
    }

    /// Flang gives their code the lines of declarations and of unrelated statements.
    fn launches_by_flang(&self, function: &Function) -> Vec<(&Region, &Range<FileAddress>)> {
        let Some(symbol) = function.is_by_flang().then(|| self.symbol_at(function.entry)).flatten() else {
            return Vec::new();
        };
        let own = self.regions().iter().filter(|region| region.host_symbol == symbol.linkage_name);
        let launch = |region| self.directive_to_fallback(region, symbol.extent());
        own.filter_map(|region| Some((region, region.launch.get_or_init(|| launch(region)).as_ref()?)))
            .collect()
    }

    /// Unoptimised, a launch runs from the directive's line to the call that is made if it has failed.
    fn directive_to_fallback(
        &self,
        region: &Region,
        function: Range<FileAddress>,
    ) -> Option<Range<FileAddress>> {
        let rows = self.line_rows(function.clone());
        let start = rows.iter().find(|row| row.source == region.directive)?.range.start;
        let mut code = vec![0; function.end.0.saturating_sub(start.0).min(LONGEST_LAUNCH) as usize];
        self.read(start, &mut code);
        let end = code.windows(CALL_SIZE).enumerate().find_map(|(offset, bytes)| {
            let next = start.plus((offset + CALL_SIZE) as u64);
            let distance = i32::from_le_bytes(bytes.strip_prefix(&[CALL])?.try_into().ok()?);
            (next.0.wrapping_add_signed(distance.into()) == region.entry.0).then_some(next)
        })?;
        // The optimiser may move that call past the program's own statements. It also tests the result otherwise.
        let test = memmem::find(&code, UNOPTIMISED_TEST)?;
        (start.plus(test as u64) < end).then_some(start..end)
    }
}
