//! The variables of a frame, as lists and backtraces show them.

use anyhow::{Result, anyhow};
use rustc_hash::FxHashSet;
use wavebreak_api::{self as api, CommonBlock, PrintOptions, VariableKind};
use wavebreak_symbols::location::Unavailable;
use wavebreak_symbols::{LoadedModule, Variable};

use super::Context;
use super::children::Named;
use crate::value::{NOT_IN_REGION, Style, Target};

impl Context<'_> {
    /// The frame's variables, those of its innermost block first.
    pub fn variables(&mut self, kind: VariableKind, options: &PrintOptions) -> Result<Vec<api::Value>> {
        let frame = self.frame.ok_or_else(|| anyhow!("No frame selected."))?;
        if kind == VariableKind::Arguments && frame.id.in_kernel && frame.function().is_none() {
            return Ok(self.kernel_arguments(options)?.into_iter().map(|argument| argument.value).collect());
        }
        let variables =
            self.frame_variables(kind).ok_or_else(|| anyhow!("No symbol table info available."))?;
        Ok(variables.iter().map(|named| self.describe(named, options, Style::Listed)).collect())
    }

    pub fn common_blocks(&mut self, options: &PrintOptions) -> Vec<CommonBlock> {
        let (scope, target) = (self.scope(), self.target());
        let (Some(module), Some(blocks)) = (scope.module(), scope.blocks()) else { return Vec::new() };
        let describe = |variable: &Variable| {
            let (name, value) = (variable.name.clone(), target.variable(module, variable));
            self.describe(&Named { expression: name.clone(), name, value }, options, Style::Listed)
        };
        let common = blocks.iter().flat_map(|block| block.scoping_unit().common_blocks());
        common
            .map(|(name, variables)| CommonBlock {
                name,
                variables: variables.iter().map(describe).collect(),
            })
            .collect()
    }

    /// The frame with its arguments.
    pub fn describe_frame(&mut self) -> Result<api::Frame> {
        let frame = self.frame.ok_or_else(|| anyhow!("No frame selected."))?.describe(self.modules);
        let at_line_start = frame.at_line_start || self.session.hides_addresses;
        Ok(api::Frame { arguments: self.frame_arguments(), at_line_start, ..frame })
    }

    /// As in a backtrace, where only scalars are shown.
    pub fn frame_arguments(&mut self) -> Vec<api::Value> {
        let arguments = self.frame_variables(VariableKind::Arguments).unwrap_or_default();
        let options = PrintOptions { addresses: !self.session.hides_addresses, ..PrintOptions::default() };
        // An API's structures are small, and a launch's sizes are among them.
        let is_api_call = self.frame.is_some_and(|frame| frame.api_function().is_some());
        let style = if is_api_call { Style::Listed } else { Style::Brief };
        arguments.iter().map(|named| self.describe(named, &options, style)).collect()
    }

    fn frame_variables(&self, kind: VariableKind) -> Option<Vec<Named>> {
        let (scope, target) = (self.scope(), self.target());
        if let Some(function) = scope.api_function() {
            return Some(if kind == VariableKind::Arguments {
                self.api_arguments(function)
            } else {
                Vec::new()
            });
        }
        let module = scope.blocks().and(scope.module())?;
        // A region has no parameters in Fortran, and its parts repeat each other's variables.
        let in_region = self.frame.is_some_and(|frame| frame.region().is_some());
        let in_fortran_region = in_region && scope.is_fortran();
        let (mut seen, mut listed) = (FxHashSet::default(), Vec::new());
        for variable in
            scope.locals().filter(|variable| !variable.name.is_empty() && !is_hidden_length(variable))
        {
            let is_hidden = !seen.insert(&variable.name);
            let is_repeated = is_hidden && (in_fortran_region || in_region && !variable.has_storage());
            let is_argument = variable.is_parameter && !in_fortran_region;
            if is_argument == (kind == VariableKind::Arguments) && !is_repeated {
                listed.extend(named(&target, module, variable, is_hidden));
            }
        }
        Some(listed)
    }
}

/// One that an inner variable of its name hides can only be reached by its address.
fn named(target: &Target, module: &LoadedModule, variable: &Variable, is_hidden: bool) -> Option<Named> {
    let (name, value) = (variable.name.clone(), target.variable(module, variable));
    if value.missing() == Some(Unavailable::because(NOT_IN_REGION)) {
        return None;
    }
    let by_address =
        || value.address().map(|address| format!("{{{}}} {address}", value.ty)).unwrap_or_default();
    Some(Named {
        expression: if is_hidden { by_address() } else { name.clone() },
        name: if target.site(module).gives_launch_value(variable) { name + "@entry" } else { name },
        value,
    })
}

/// Fortran compilers keep lengths and bounds in variables that no expression can name.
fn is_hidden_length(variable: &Variable) -> bool {
    variable.name.starts_with('.') && variable.ty.language() == Some(wavebreak_symbols::Language::Fortran)
}
