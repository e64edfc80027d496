//! A call that has just returned: what it was given and gave, and where in the program it was made.

use std::iter::successors;

use anyhow::Result;
use wavebreak_api::{ApiCallSite, CodeAddress, SourceLine};
use wavebreak_symbols::ModuleMap;

use super::objects::Objects;
use crate::calls::ReturnedCall;
use crate::host::ptrace;
use crate::host::thread::Thread;
use crate::memory::Memory;
use crate::run_time_builds::RunTimeSources;

/// Changes the list as a call has changed the program. `None` if the call failed, or cannot be read.
pub type Note = fn(&mut Objects, &mut Call) -> Option<()>;

/// Where the headers are whose C++ wrappers make calls for the program.
const HEADER_DIRECTORIES: [&str; 3] = ["/include/hip/", "/include/CL/", "/include/thrust/"];
const MOST_WRAPPERS: usize = 4;
const LONGEST_TEXT: usize = 64 << 20;
const CHUNK: usize = 1024;

pub struct Call<'a> {
    pub returned: &'a ReturnedCall,
    pub sources: &'a mut RunTimeSources,
    pub memory: &'a Memory,
    stack_pointer: u64,
    frame_pointer: u64,
}

impl<'a> Call<'a> {
    pub fn new(
        returned: &'a ReturnedCall,
        thread: &Thread,
        memory: &'a Memory,
        sources: &'a mut RunTimeSources,
    ) -> Result<Call<'a>> {
        let registers = ptrace::registers(thread.tid)?;
        Ok(Call { returned, sources, memory, stack_pointer: registers.rsp, frame_pointer: registers.rbp })
    }

    pub fn argument(&self, index: usize) -> u64 {
        self.returned.arguments.get(index).copied().unwrap_or(0)
    }

    /// For a function whose result is 0 on success.
    pub fn succeeded(&self) -> Option<()> {
        (self.returned.result == 0).then_some(())
    }

    /// For a function whose result is a handle or a truth.
    pub fn result(&self) -> Option<u64> {
        Some(self.returned.result).filter(|&result| result != 0)
    }

    /// What a function that returns 0 on success has stored through its first argument.
    pub fn stored_handle(&self) -> Option<u64> {
        self.succeeded()?;
        self.word(self.argument(0), 0).filter(|&handle| handle != 0)
    }

    pub fn word(&self, array: u64, index: u64) -> Option<u64> {
        let mut bytes = [0; 8];
        let count = self.memory.read_fresh(array.wrapping_add(index.wrapping_mul(8)), &mut bytes);
        (count == bytes.len()).then(|| u64::from_le_bytes(bytes))
    }

    pub fn word_on_stack(&self, index: u64) -> Option<u64> {
        self.word(self.stack_pointer, index)
    }

    /// Up to a zero byte, and no more than `limit`.
    pub fn bytes(&self, address: u64, limit: usize) -> Vec<u8> {
        let (mut bytes, limit) = (Vec::new(), limit.min(LONGEST_TEXT));
        let mut chunk = [0; CHUNK];
        while bytes.len() < limit {
            let wanted = &mut chunk[..CHUNK.min(limit - bytes.len())];
            let count = self.memory.read_fresh(address.wrapping_add(bytes.len() as u64), wanted);
            let length = wanted[..count].iter().position(|&byte| byte == 0).unwrap_or(count);
            bytes.extend(&wanted[..length]);
            if length < wanted.len() {
                break;
            }
        }
        bytes
    }

    pub fn text(&self, address: u64) -> String {
        String::from_utf8_lossy(&self.bytes(address, LONGEST_TEXT)).into_owned()
    }

    /// Unwinding would read debug information while the program waits, so frame pointers are noted blindly.
    pub fn origin(&self) -> CallOrigin {
        let frames = successors(Some(self.frame_pointer), |&frame| self.word(frame, 0));
        let outer = frames.map_while(|frame| self.word(frame, 1)).take(MOST_WRAPPERS).map(CodeAddress);
        let returns = [self.returned.return_address].into_iter().chain(outer).collect();
        CallOrigin { function: self.returned.function.name, returns }
    }
}

pub struct CallOrigin {
    function: &'static str,
    /// Innermost first. Each is right only if the function of the one before keeps a frame pointer.
    returns: Vec<CodeAddress>,
}

impl CallOrigin {
    pub fn describe(&self, modules: &ModuleMap) -> ApiCallSite {
        ApiCallSite { function: self.function.into(), source: self.own_line(modules) }
    }

    fn own_line(&self, modules: &ModuleMap) -> Option<SourceLine> {
        let is_own = |line: &SourceLine| {
            !HEADER_DIRECTORIES.iter().any(|directory| line.file.path.to_string_lossy().contains(directory))
        };
        for address in &self.returns {
            let loaded = modules.at(address.minus(1))?;
            let (module, call) = (&loaded.module, loaded.to_file(address.minus(1)));
            let inlined_from = module.inlined_at(call).into_iter().filter_map(|inlined| inlined.call_site);
            if let Some(line) = module.source_at(call).into_iter().chain(inlined_from).find(is_own) {
                return Some(line);
            }
            module.after_frame_setup(module.function_at(call)?.entry)?;
        }
        None
    }
}
