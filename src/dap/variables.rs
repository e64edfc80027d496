//! Scopes, and the variables and registers in them.

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use wavebreak_api::request::ReadRegisters;
use wavebreak_api::{
    Purpose, Register, RegisterGroup, RegisterShape, Space, Value, ValueShape, VariableKind, Window,
};

use super::adapter::Adapter;
use super::handles::{Content, Node};
use crate::protocol::Viewpoint;
use crate::registers::{GROUPS, Reading, RegisterFile, group_name};

const COORDINATES: [&str; 4] = ["threadIdx", "blockIdx", "blockDim", "gridDim"];
/// Of a value's children, an editor that asks for no page gets this many, and an entry that unfolds to the next.
const PAGE: usize = 1000;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct Format {
    hex: bool,
}

impl Adapter {
    pub fn viewpoint_of(&self, frame: Option<usize>, format: Option<Format>) -> Result<Viewpoint> {
        let mut viewpoint = self.session.viewpoint(self.frame_focus(frame)?);
        viewpoint.options.hexadecimal |= format.is_some_and(|format| format.hex);
        Ok(viewpoint)
    }

    /// The fields that every kind of response has for a value; its text is under `text_field`.
    pub fn describe(&mut self, viewpoint: &Viewpoint, value: &Value, text_field: &str) -> Json {
        let count = viewpoint.child_count(value);
        let children = || Content::Children { parent: Box::new(value.clone()), first: 0 };
        let reference = if count == 0 { 0 } else { self.handles.add(viewpoint.focus, children()) };
        json!({
            text_field: value.text,
            "type": self.client.takes_types().then_some(&value.type_name),
            "variablesReference": reference,
            "indexedVariables": (is_indexed(value) && count > 0).then_some(count.min(i32::MAX as u64)),
            "memoryReference": self.memory_reference(viewpoint, value),
        })
    }

    /// For a pointer, of what it points to.
    fn memory_reference(&self, viewpoint: &Viewpoint, value: &Value) -> Option<String> {
        let address = match value.shape {
            _ if !self.client.takes_memory_references() => None,
            ValueShape::Pointer => {
                viewpoint.evaluate(&format!("*({})", value.expression), Purpose::Observe).ok()?.address
            }
            _ => value.address,
        }?;
        // A reference names no lane, and is read in the selected one.
        let [own, selected] =
            [viewpoint.focus, self.session.selection.focus()].map(|focus| focus.map(|it| (it.task, it.lane)));
        (address.space == Space::Global || own == selected).then(|| address.to_string())
    }

    fn variable(&mut self, viewpoint: &Viewpoint, value: &Value) -> Json {
        let mut variable = self.describe(viewpoint, value, "value");
        variable["name"] = json!(value.name);
        variable["evaluateName"] = json!(Some(&value.expression).filter(|expression| !expression.is_empty()));
        variable["presentationHint"] =
            json!((!value.assignable).then(|| json!({ "attributes": ["readOnly"] })));
        variable
    }

    /// An entry with no value of its own.
    fn folder(&mut self, viewpoint: &Viewpoint, name: &str, content: Content) -> Json {
        json!({ "name": name, "value": "", "variablesReference": self.handles.add(viewpoint.focus, content) })
    }

    fn registers(&self, viewpoint: &Viewpoint) -> Result<Vec<Register>> {
        Ok(self.session.engine.call(ReadRegisters { focus: viewpoint.focus.context("No registers.")? })?)
    }

    /// A wave's vector register shows all its lanes folded, and unfolds to each.
    fn register_rows(
        &mut self,
        viewpoint: &Viewpoint,
        group: RegisterGroup,
        window: Window,
    ) -> Result<Vec<Json>> {
        let registers = self.registers(viewpoint)?;
        let file = RegisterFile::new(&registers, viewpoint.focus.and_then(|focus| focus.lane));
        let describe = |(index, register): (usize, &Register)| {
            let row =
                Some(file.row(index, None)).filter(|row| row.span == 1 && !viewpoint.options.hexadecimal);
            let row = row.unwrap_or_else(|| file.row(index, Some(Reading::Hex)));
            let expression = format!("${}", register.name);
            let text = format!("{}  {}", row.value, row.meaning).trim_end().into();
            let mut value = Value { name: row.name, expression, text, assignable: true, ..Value::default() };
            if let (RegisterShape::PerLane, Some(bytes)) = (&register.shape, &register.bytes) {
                (value.shape, value.children) = (ValueShape::Array, (bytes.len() / size_of::<u32>()) as u64);
            }
            self.variable(viewpoint, &value)
        };
        Ok(window
            .of(registers.iter().enumerate().filter(|(_, register)| register.group == group))
            .map(describe)
            .collect())
    }

    /// The expression for the entry that an editor calls `name`.
    pub fn expression_of(&self, reference: usize, name: &str) -> Result<String> {
        let (viewpoint, Node { content, .. }) =
            (self.viewpoint_of(Some(reference), None)?, self.handles.get(reference)?);
        let index = name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')?.parse::<usize>().ok());
        // An element of a large array is found without listing all that come before it.
        let likely = match content {
            Content::Registers(_) => return Ok(format!("${name}")),
            Content::Children { first, .. } => index.and_then(|index| index.checked_sub(*first)),
            _ => None,
        };
        for window in likely.map(|first| Window { first, limit: 1 }).into_iter().chain([Window::ALL]) {
            if let Some(value) =
                values(&viewpoint, content, window)?.into_iter().find(|value| value.name == name)
            {
                return Ok(value.expression);
            }
        }
        bail!("There is no variable \"{name}\" there.")
    }
}

fn is_indexed(value: &Value) -> bool {
    matches!(value.shape, ValueShape::Array | ValueShape::Container)
}

fn values(viewpoint: &Viewpoint, content: &Content, window: Window) -> Result<Vec<Value>> {
    Ok(match content {
        Content::Variables(kind) => window.of(viewpoint.variables(*kind)?).collect(),
        Content::Coordinates => window
            .of(COORDINATES)
            .filter_map(|name| viewpoint.evaluate(name, Purpose::Observe).ok())
            .collect(),
        Content::Children { parent, first } => {
            viewpoint.children(parent, Window { first: first.saturating_add(window.first), ..window })?
        }
        _ => bail!("That reference is not to variables."),
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scopes {
    frame_id: usize,
}

pub fn list_scopes(adapter: &mut Adapter, Scopes { frame_id }: Scopes) -> Result<Json> {
    let focus = adapter.frame_focus(Some(frame_id))?;
    let is_on_gpu = focus.is_some_and(|focus| focus.task.is_wave());
    let scopes = [
        Some(("Locals", Some("locals"), Content::Variables(VariableKind::Locals))),
        Some(("Arguments", Some("arguments"), Content::Variables(VariableKind::Arguments))),
        is_on_gpu.then_some(("Work-item", None, Content::Coordinates)),
        Some(("Registers", Some("registers"), Content::RegisterGroups)),
    ];
    let describe = |(name, hint, content)| {
        let reference = adapter.handles.add(focus, content);
        json!({ "name": name, "presentationHint": hint, "variablesReference": reference, "expensive": false })
    };
    Ok(json!({ "scopes": scopes.into_iter().flatten().map(describe).collect::<Json>() }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Variables {
    variables_reference: usize,
    filter: Option<String>,
    start: Option<usize>,
    count: Option<usize>,
    format: Option<Format>,
}

pub fn list(adapter: &mut Adapter, request: Variables) -> Result<Json> {
    let viewpoint = adapter.viewpoint_of(Some(request.variables_reference), request.format)?;
    let content = adapter.handles.get(request.variables_reference)?.content.clone();
    let count = request.count.filter(|&count| count > 0);
    let unasked = if matches!(content, Content::Children { .. }) { PAGE } else { usize::MAX };
    let window = Window { first: request.start.unwrap_or(0), limit: count.unwrap_or(unasked) };
    let are_indexed = matches!(&content, Content::Children { parent, first: 0 } if is_indexed(parent));
    let mut variables = match &content {
        _ if request.filter.is_some_and(|filter| (filter == "indexed") != are_indexed) => {
            return Ok(json!({ "variables": [] }));
        }
        Content::RegisterGroups => {
            let registers = adapter.registers(&viewpoint)?;
            let groups =
                GROUPS.into_iter().filter(|&group| registers.iter().any(|register| register.group == group));
            window
                .of(groups)
                .map(|group| adapter.folder(&viewpoint, group_name(group), Content::Registers(group)))
                .collect()
        }
        Content::Registers(group) => adapter.register_rows(&viewpoint, *group, window)?,
        _ => values(&viewpoint, &content, window)?
            .iter()
            .map(|value| adapter.variable(&viewpoint, value))
            .collect(),
    };
    if let (Content::Children { parent, first }, None) = (content, count) {
        let first = first.saturating_add(window.first).saturating_add(PAGE);
        if let rest @ 1.. = viewpoint.child_count(&parent).saturating_sub(first as u64) {
            variables.push(adapter.folder(
                &viewpoint,
                &format!("{rest} more"),
                Content::Children { parent, first },
            ));
        }
    }
    Ok(json!({ "variables": variables }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetVariable {
    variables_reference: usize,
    name: String,
    value: String,
    format: Option<Format>,
}

pub fn set_variable(
    adapter: &mut Adapter,
    SetVariable { variables_reference, name, value, format }: SetVariable,
) -> Result<Json> {
    let expression = adapter.expression_of(variables_reference, &name)?;
    set_expression(adapter, SetExpression { expression, value, frame_id: Some(variables_reference), format })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetExpression {
    expression: String,
    value: String,
    frame_id: Option<usize>,
    format: Option<Format>,
}

pub fn set_expression(adapter: &mut Adapter, request: SetExpression) -> Result<Json> {
    let viewpoint = adapter.viewpoint_of(request.frame_id, request.format)?;
    let value = viewpoint.assign(&request.expression, &request.value)?;
    Ok(adapter.describe(&viewpoint, &value, "value"))
}
