//! The program as one frame sees it: its stack, and its values as trees that are read a page at a time.

use anyhow::{Context, Result};
use wavebreak_api::request::{Backtrace, Evaluate, EvaluateAddress, ListChildren, ListVariables};
use wavebreak_api::{
    Address, Focus, Frame, PrintOptions, Purpose, Stack, Value, ValueShape, VariableKind, Window,
};
use wavebreak_engine::Engine;

use crate::command::frame_by;

#[derive(Clone)]
pub struct Viewpoint {
    pub(super) engine: Engine,
    /// `None` sees only the program's file.
    pub focus: Option<Focus>,
    pub options: PrintOptions,
}

impl Viewpoint {
    /// `format` is the letter of `print/x`.
    pub fn formatted(mut self, format: Option<char>) -> Viewpoint {
        self.options.format = format;
        self
    }

    pub fn stack(&self, window: Window) -> Result<Stack> {
        let focus = self.focus.context("No stack.")?;
        Ok(self.engine.call(Backtrace { focus, window, with_arguments: false })?)
    }

    /// With its arguments.
    pub fn frame(&self) -> Result<Frame> {
        frame_by(self.focus.context("No stack.")?, |request| Ok(self.engine.call(request)?))
    }

    /// A frame without debug information has none.
    pub fn variables(&self, kind: VariableKind) -> Result<Vec<Value>> {
        let focus = self.focus.context("No frame selected.")?;
        match self.engine.call(ListVariables { focus, kind, options: self.options.clone() }) {
            Err(_) if self.frame()?.source.is_none() => Ok(Vec::new()),
            variables => Ok(variables?),
        }
    }

    pub fn evaluate(&self, expression: &str, purpose: Purpose) -> Result<Value> {
        let (focus, options) = (self.focus, self.options.clone());
        let mut value =
            self.engine.call(Evaluate { focus, expression: expression.into(), options, purpose })?;
        // An editor has a place of its own for the type, which `print` puts before a pointer.
        if let Some(bare) = value.text.strip_prefix(&format!("({}) ", value.type_name)) {
            value.text = bare.into();
        }
        Ok(value)
    }

    pub fn address_of(&self, expression: &str) -> Result<Address> {
        Ok(self.engine.call(EvaluateAddress { focus: self.focus, expression: expression.into() })?)
    }

    /// Gives what is there afterwards.
    pub fn assign(&self, target: &str, new_value: &str) -> Result<Value> {
        self.evaluate(&format!("{target} = {new_value}"), Purpose::Execute)?;
        self.evaluate(target, Purpose::Observe)
    }

    pub fn child_count(&self, parent: &Value) -> u64 {
        self.structure_behind(parent).map_or(parent.children, |structure| structure.children)
    }

    /// Those of a pointer to a structure are its members.
    pub fn children(&self, parent: &Value, window: Window) -> Result<Vec<Value>> {
        if parent.children == 0 {
            return Ok(Vec::new());
        }
        self.own_children(self.structure_behind(parent).as_ref().unwrap_or(parent), window)
    }

    fn structure_behind(&self, pointer: &Value) -> Option<Value> {
        let leads_somewhere = pointer.shape == ValueShape::Pointer && pointer.children > 0;
        let pointee = leads_somewhere.then(|| self.own_children(pointer, Window::ALL).ok()?.pop())?;
        pointee.filter(|pointee| pointee.shape == ValueShape::Structure)
    }

    fn own_children(&self, parent: &Value, window: Window) -> Result<Vec<Value>> {
        let (expression, options) = (parent.expression.clone(), self.options.clone());
        Ok(self.engine.call(ListChildren { focus: self.focus, expression, window, options })?)
    }
}
