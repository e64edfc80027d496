//! The kernel that a wave was launched with, and the block of arguments that it was given.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use wavebreak_api::Address;
use wavebreak_symbols::location::Location;
use wavebreak_symbols::{Function, Kernel, KernelArgument, ModuleMap, Variable};

use super::Site;
use crate::Machine;

/// No runtime takes more.
const LARGEST_ARGUMENT: u64 = 1 << 20;

pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    /// Present with debug information.
    pub function: Option<Arc<Function>>,
    block: Address,
}

impl<'a> Launch<'a> {
    pub fn of(machine: &dyn Machine, modules: &'a ModuleMap) -> Result<Launch<'a>> {
        let wave =
            machine.wave().context("The selected thread is not a wave; choose one with `thread N`.")?;
        let dispatch = wave.dispatch.as_ref().context(
            "The wave's dispatch is unknown, as it began before the debugger attached. \
             Start the program with HSA_ENABLE_DEBUG=1.",
        )?;
        let find = || {
            let loaded = modules.at(dispatch.entry)?;
            let entry = loaded.to_file(dispatch.entry);
            let name = loaded.module.symbol_at(entry)?.linkage_name;
            let kernel = loaded.module.kernels().iter().find(|kernel| kernel.linkage_name == name)?;
            Some(Launch { kernel, function: loaded.module.function_at(entry), block: dispatch.arguments })
        };
        find().context("The kernel's code object has no metadata about it.")
    }

    pub fn address_of(&self, argument: &KernelArgument) -> Address {
        self.block.plus(argument.offset)
    }

    /// What the runtime passed as `kind`, such as `grid_dims`.
    pub(crate) fn hidden_argument(&self, machine: &dyn Machine, kind: &str) -> Result<u64> {
        let argument = self.kernel.hidden_argument(kind).with_context(|| {
            format!("The kernel was optimised not to be given its {}.", kind.replace('_', " "))
        })?;
        let mut bytes = [0; 8];
        let size = argument.size.min(8) as usize;
        machine.read_memory(self.address_of(argument), None, &mut bytes[..size])?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// Only OpenCL can launch with one.
    pub fn global_offset(&self, machine: &dyn Machine, axis: usize) -> Result<u64> {
        match ["global_offset_x", "global_offset_y", "global_offset_z"].get(axis) {
            Some(kind) if self.kernel.is_opencl || self.kernel.hidden_argument(kind).is_some() => {
                self.hidden_argument(machine, kind)
            }
            _ => Ok(0),
        }
    }

    /// The parameter that each argument is, if the debug information and the metadata agree on all.
    pub fn parameters(&self) -> Option<Vec<&Variable>> {
        let variables = self.function.as_ref()?.body.variables();
        let parameters: Vec<_> = variables.iter().filter(|variable| variable.is_parameter).collect();
        let sizes = self.kernel.arguments.iter().map(|argument| Some(argument.size));
        parameters.iter().map(|parameter| parameter.ty.size()).eq(sizes).then_some(parameters)
    }
}

impl Site<'_> {
    /// Whether [`Site::locate`] gives this parameter as it was at the launch, for want of its location.
    pub fn gives_launch_value(&self, variable: &Variable) -> bool {
        let pc = self.frame.map(|frame| self.module.to_file(frame.lookup_pc()));
        let is_located =
            variable.constant.is_some() || pc.is_some_and(|pc| variable.location.at(pc).is_some());
        !is_located && self.launch_value(variable).is_some()
    }

    /// A copy, because writing to the block would change other waves and not this one.
    pub(super) fn launch_value(&self, variable: &Variable) -> Option<Location> {
        self.frame
            .filter(|frame| variable.is_parameter && frame.id.in_kernel && frame.id.inline_depth == 0)?;
        let launch = Launch::of(self.machine, self.modules).ok()?;
        let index = launch.parameters()?.iter().position(|parameter| parameter.name == variable.name)?;
        let argument = &launch.kernel.arguments[index];
        let mut bytes = vec![0; argument.size.min(LARGEST_ARGUMENT) as usize];
        self.machine.read_memory(launch.address_of(argument), None, &mut bytes).ok()?;
        Some(Location::implicit(&bytes))
    }
}
