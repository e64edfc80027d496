//! Expressions, variables and memory.

use anyhow::{Result, ensure};
use wavebreak_api::request::*;
use wavebreak_api::{
    Address, CommonBlock, Event, KernelArgument, Language, MemoryDump, Purpose, SourceLine, Value,
};
use wavebreak_inspect::Watched;

use crate::debugger::Debugger;

const LARGEST_READ: usize = 256 << 20;

impl Serve<Evaluate> for Debugger {
    fn serve(&mut self, Evaluate { focus, expression, options, purpose }: Evaluate) -> Result<Value> {
        self.shared.session.assigned = None;
        let value = self.inspect(focus, |context| context.evaluate(&expression, &options, purpose));
        if let Some((focus, (address, length))) = focus.zip(self.shared.session.assigned) {
            self.shared.emit(Event::Assigned { focus, address, length });
        }
        if purpose == Purpose::Print {
            self.diagnose_value(focus, &value);
        }
        value
    }
}

impl Serve<EvaluateAddress> for Debugger {
    fn serve(&mut self, EvaluateAddress { focus, expression }: EvaluateAddress) -> Result<Address> {
        self.inspect(focus, |context| context.evaluate_address(&expression))
    }
}

impl Serve<EvaluateBytes> for Debugger {
    fn serve(&mut self, EvaluateBytes { focus, expression }: EvaluateBytes) -> Result<Vec<u8>> {
        self.inspect(focus, |context| context.evaluate_bytes(&expression))
    }
}

impl Serve<ListLocalsUsed> for Debugger {
    fn serve(
        &mut self,
        ListLocalsUsed { focus, expression }: ListLocalsUsed,
    ) -> Result<Vec<Option<SourceLine>>> {
        self.inspect(focus, |context| Ok(Watched::compile(&expression, context)?.locals(context)))
    }
}

impl Serve<ListVariables> for Debugger {
    fn serve(&mut self, ListVariables { focus, kind, options }: ListVariables) -> Result<Vec<Value>> {
        let variables = self.inspect(Some(focus), |context| context.variables(kind, &options));
        if variables.as_ref().map_or(true, Vec::is_empty) {
            self.diagnose_empty_frame(focus, kind);
        }
        variables
    }
}

impl Serve<ListKernelArguments> for Debugger {
    fn serve(
        &mut self,
        ListKernelArguments { focus, options }: ListKernelArguments,
    ) -> Result<Vec<KernelArgument>> {
        self.inspect(Some(focus), |context| context.kernel_arguments(&options))
    }
}

impl Serve<ListChildren> for Debugger {
    fn serve(
        &mut self,
        ListChildren { focus, expression, window, options }: ListChildren,
    ) -> Result<Vec<Value>> {
        self.inspect(focus, |context| context.children(&expression, window, &options))
    }
}

impl Serve<DescribeType> for Debugger {
    fn serve(&mut self, DescribeType { focus, expression, detail }: DescribeType) -> Result<String> {
        self.inspect(focus, |context| context.describe_type(&expression, detail))
    }
}

impl Serve<ListCommonBlocks> for Debugger {
    fn serve(&mut self, ListCommonBlocks { focus, options }: ListCommonBlocks) -> Result<Vec<CommonBlock>> {
        self.inspect(Some(focus), |context| Ok(context.common_blocks(&options)))
    }
}

impl Serve<GetLanguage> for Debugger {
    fn serve(&mut self, GetLanguage { focus }: GetLanguage) -> Result<Language> {
        self.inspect(focus, |context| Ok(context.language()))
    }
}

impl Serve<Printf> for Debugger {
    fn serve(&mut self, Printf { focus, arguments }: Printf) -> Result<String> {
        self.inspect(focus, |context| context.printf(&arguments))
    }
}

impl Serve<ListNames> for Debugger {
    fn serve(&mut self, ListNames { focus, kind }: ListNames) -> Result<Vec<String>> {
        self.inspect(focus, |context| context.names(&kind))
    }
}

impl Serve<Examine> for Debugger {
    fn serve(&mut self, Examine { focus, address, count, format, size }: Examine) -> Result<MemoryDump> {
        self.inspect(focus, |context| context.examine(address, count, format, size))
    }
}

impl Serve<ReadMemory> for Debugger {
    fn serve(&mut self, ReadMemory { focus, address, length }: ReadMemory) -> Result<Vec<u8>> {
        ensure!(length <= LARGEST_READ, "Cannot read {length} bytes at once; the limit is {LARGEST_READ}.");
        let mut bytes = vec![0; length];
        let count = self.machine(focus)?.read_some(address, focus.and_then(|focus| focus.lane), &mut bytes);
        bytes.truncate(count);
        Ok(bytes)
    }
}

impl Serve<WriteMemory> for Debugger {
    fn serve(&mut self, WriteMemory { focus, address, bytes }: WriteMemory) -> Result<()> {
        self.inspect(Some(focus), |context| context.machine.write_memory(address, focus.lane, &bytes))
    }
}
