//! `-var-`: expressions that a front end names, unfolds, and asks about again after each stop.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::request::{GetLanguage, ListLocalsUsed};
use wavebreak_api::{Address, Focus, Frame, Language, Purpose, Value, ValueShape, Window};

use super::Handler::Answers;
use super::call::number;
use super::frames::Detail;
use super::thread_ids::thread_id;
use super::{Call, Commands, Fields, Server};
use crate::protocol::Viewpoint;

pub const COMMANDS: Commands = &[
    ("var-assign", Answers(assign)),
    ("var-create", Answers(create)),
    ("var-delete", Answers(delete)),
    ("var-evaluate-expression", Answers(evaluate)),
    ("var-info-expression", Answers(describe_expression)),
    (
        "var-info-num-children",
        Answers(|server, call| tell(server, &call, "numchild", |object| object.children.to_string())),
    ),
    (
        "var-info-path-expression",
        Answers(|server, call| tell(server, &call, "path_expr", |object| object.value.expression.clone())),
    ),
    (
        "var-info-type",
        Answers(|server, call| tell(server, &call, "type", |object| object.value.type_name.clone())),
    ),
    ("var-list-children", Answers(list_children)),
    ("var-set-format", Answers(set_format)),
    ("var-set-frozen", Answers(set_frozen)),
    ("var-set-update-range", Answers(set_update_range)),
    ("var-show-attributes", Answers(|server, call| tell(server, &call, "attr", Object::attribute))),
    (
        "var-show-format",
        Answers(|server, call| tell(server, &call, "format", |object| object.format.0.into())),
    ),
    ("var-update", Answers(update)),
];

/// A name, and the letter of `print/x`.
type Format = (&'static str, Option<char>);

const FORMATS: [Format; 6] = [
    ("natural", None),
    ("binary", Some('t')),
    ("decimal", Some('d')),
    ("hexadecimal", Some('x')),
    ("octal", Some('o')),
    ("zero-hexadecimal", Some('z')),
];
/// How far out an object's frame is looked for: first where it nearly always is.
const FRAME_SEARCHES: [Window; 2] = [Window { first: 0, limit: 16 }, Window { first: 16, limit: 100_000 }];

#[derive(Default)]
pub struct VariableObjects {
    by_name: BTreeMap<String, Object>,
    /// How many names have been made up.
    generated: u64,
}

#[derive(Clone)]
struct Object {
    parent: Option<String>,
    /// The expression or, for a child, its member's name or its index.
    label: String,
    binding: Binding,
    format: Format,
    is_frozen: bool,
    is_in_scope: bool,
    /// The next update tells of an assignment, as it does of any other change.
    was_assigned: bool,
    /// As the front end last heard of them.
    value: Value,
    children: u64,
}

/// Where an object's expression is evaluated.
#[derive(Clone, PartialEq)]
enum Binding {
    /// In whichever frame is selected.
    Floating,
    /// Likewise for this expression, which uses no locals, unless a local would hide one of its names there.
    Global(String),
    /// In one lane, and in one frame however deep that comes to lie.
    Frame { focus: Focus, function: Option<String>, address: Option<Address> },
}

impl Binding {
    fn ids(&self) -> Fields {
        match self {
            Binding::Floating | Binding::Global(_) => Fields::new(),
            Binding::Frame { focus, .. } => {
                Fields::new().text("thread-id", thread_id(*focus)).maybe("lane-id", focus.lane)
            }
        }
    }

    /// `None` once its frame has ended.
    fn viewpoint(&self, server: &Server, call: &Call) -> Option<Viewpoint> {
        let (focus, function, address) = match self {
            Binding::Floating => return Some(server.session.viewpoint(call.focus)),
            Binding::Global(expression) => {
                let focus = call.focus.filter(|&focus| !uses_locals(server, focus, expression));
                return Some(server.session.viewpoint(focus));
            }
            Binding::Frame { focus, function, address } => (focus, function, address),
        };
        let is_own = |frame: &Frame| frame.function == *function && frame.address == *address;
        let in_task = server.session.viewpoint(Some(*focus));
        let frame = FRAME_SEARCHES
            .iter()
            .find_map(|&window| in_task.stack(window).ok()?.frames.into_iter().find(is_own))?;
        Some(server.session.viewpoint(Some(Focus { frame: frame.index, ..*focus })))
    }
}

impl Object {
    fn new(
        parent: Option<String>,
        label: String,
        binding: Binding,
        viewpoint: &Viewpoint,
        value: Value,
    ) -> Object {
        let children = viewpoint.child_count(&value);
        Object {
            parent,
            label,
            binding,
            format: FORMATS[0],
            is_frozen: false,
            is_in_scope: true,
            was_assigned: false,
            value,
            children,
        }
    }

    fn viewpoint(&self, server: &Server, call: &Call) -> Result<Viewpoint> {
        let viewpoint =
            self.binding.viewpoint(server, call).context("The variable object is out of scope.")?;
        Ok(viewpoint.formatted(self.format.1))
    }

    fn attribute(&self) -> String {
        let is_simple = matches!(self.value.shape, ValueShape::Scalar | ValueShape::Pointer);
        if self.value.assignable && is_simple { "editable" } else { "noneditable" }.into()
    }

    fn describe(&self, detail: Detail) -> Fields {
        let fields = Fields::new().text("numchild", self.children);
        let fields = fields.maybe("value", detail.includes(&self.value).then(|| summary(&self.value)));
        fields
            .text("type", &self.value.type_name)
            .and(self.binding.ids())
            .maybe("frozen", self.is_frozen.then_some(1))
    }

    /// Evaluates it again, and tells what has changed, if anything has.
    fn refresh(&mut self, viewpoint: Option<Viewpoint>, detail: Detail) -> Option<Fields> {
        let viewpoint = viewpoint.map(|viewpoint| viewpoint.formatted(self.format.1));
        let value = viewpoint
            .as_ref()
            .and_then(|viewpoint| viewpoint.evaluate(&self.value.expression, Purpose::Execute).ok());
        let was_in_scope = std::mem::replace(&mut self.is_in_scope, value.is_some());
        let Some((viewpoint, value)) = viewpoint.zip(value) else {
            return was_in_scope.then(|| Fields::new().text("in_scope", false).text("type_changed", false));
        };
        let children = viewpoint.child_count(&value);
        let (new_type, new_children) = (value.type_name != self.value.type_name, children != self.children);
        let new_value = std::mem::take(&mut self.was_assigned) || summary(&value) != summary(&self.value);
        let has_changed = !was_in_scope || new_type || new_children || new_value;
        (self.value, self.children) = (value, children);
        has_changed.then(|| {
            Fields::new()
                .maybe("value", detail.includes(&self.value).then(|| summary(&self.value)))
                .text("in_scope", true)
                .text("type_changed", new_type)
                .maybe("new_type", new_type.then_some(&self.value.type_name))
                .maybe("new_num_children", (new_type || new_children).then_some(children))
        })
    }
}

impl VariableObjects {
    fn get(&mut self, name: &str) -> Result<&mut Object> {
        self.by_name.get_mut(name).context("Variable object not found")
    }

    /// The names of what is below `parent`, or of everything; each before its own children.
    fn descendants(&self, parent: Option<&str>, include: &impl Fn(&Object) -> bool) -> Vec<String> {
        // A child's name begins with its parent's, so they lie together.
        let prefix = parent.map_or(String::new(), |parent| format!("{parent}."));
        let near = self.by_name.range(prefix.clone()..).take_while(|(name, _)| name.starts_with(&prefix));
        let children = near.filter(|(_, object)| object.parent.as_deref() == parent && include(object));
        children
            .flat_map(|(name, _)| [vec![name.clone()], self.descendants(Some(name), include)].concat())
            .collect()
    }

    /// Returns how many there were.
    fn delete_descendants(&mut self, name: &str) -> usize {
        self.descendants(Some(name), &|_| true).iter().filter_map(|name| self.by_name.remove(name)).count()
    }
}

/// An array or a structure stands for its children, which have the values.
fn summary(value: &Value) -> String {
    match value.shape {
        ValueShape::Array if value.available => format!("[{}]", value.children),
        ValueShape::Structure if value.available => "{...}".into(),
        // A reference stands for what it refers to.
        _ => value
            .text
            .strip_prefix('@')
            .and_then(|rest| rest.split_once(": "))
            .map_or(&*value.text, |(_, text)| text)
            .into(),
    }
}

fn parse_format(name: &str) -> Result<Format> {
    let format = FORMATS.into_iter().find(|(known, _)| known.starts_with(name));
    format.with_context(|| format!("The format must be one of {}.", FORMATS.map(|(name, _)| name).join(", ")))
}

/// Takes a leading `--all-values` or the like. Without it, the words are odd in number.
fn take_detail(call: &mut Call) -> Result<Detail> {
    if matches!(call.words.len(), 2 | 4) { Detail::parse(&call.words.remove(0)) } else { Ok(Detail::Names) }
}

fn tell(server: &mut Server, call: &Call, field: &str, fact: fn(&Object) -> String) -> Result<Fields> {
    Ok(Fields::new().text(field, fact(server.variable_objects.get(call.exactly::<1>("NAME")?[0])?)))
}

fn describe_expression(server: &mut Server, call: Call) -> Result<Fields> {
    let object = server.variable_objects.get(call.exactly::<1>("NAME")?[0])?.clone();
    let focus = object.binding.viewpoint(server, &call).and_then(|viewpoint| viewpoint.focus);
    let language = server.session.engine.call(GetLanguage { focus }).ok().map(|language| match language {
        Language::C => "C",
        Language::Cpp => "C++",
        Language::Hip => "HIP",
        Language::Fortran => "Fortran",
    });
    Ok(Fields::new().maybe("lang", language).text("exp", object.label))
}

/// As in gdb, it limits only children that are made one by one, and none here are.
fn set_update_range(server: &mut Server, call: Call) -> Result<Fields> {
    let [name, from, to] = call.exactly("NAME FROM TO")?;
    server.variable_objects.get(name)?;
    parse_range(from, to).map(|_| Fields::new())
}

fn create(server: &mut Server, call: Call) -> Result<Fields> {
    let [name, frame, words @ ..] = &call.words[..] else { return call.misused("NAME|- *|@ EXPRESSION") };
    ensure!(!words.is_empty(), "The expression is missing.");
    let (expression, viewpoint) = (words.join(" "), server.session.viewpoint(call.focus));
    let value = viewpoint.evaluate(&expression, Purpose::Execute)?;
    let binding = match frame.as_str() {
        "@" => Binding::Floating,
        "*" => binding_for(server, &viewpoint, &expression)?,
        _ => bail!("The frame must be \"*\" or \"@\"; choose another with --thread and --frame."),
    };
    let objects = &mut server.variable_objects;
    objects.generated += u64::from(name == "-");
    let name = if name == "-" { format!("var{}", objects.generated) } else { name.clone() };
    ensure!(!objects.by_name.contains_key(&name), "Duplicate variable object name");
    let object = Object::new(None, expression, binding, &viewpoint, value);
    let fields = Fields::new().text("name", &name).and(object.describe(Detail::Values)).text("has_more", 0);
    objects.by_name.insert(name, object);
    Ok(fields)
}

fn binding_for(server: &Server, viewpoint: &Viewpoint, expression: &str) -> Result<Binding> {
    // On a GPU even `threadIdx` belongs to a lane.
    let is_bound = |focus: &Focus| focus.task.is_wave() || uses_locals(server, *focus, expression);
    let Some(focus) = viewpoint.focus.filter(is_bound) else { return Ok(Binding::Global(expression.into())) };
    let Frame { function, address, .. } = viewpoint.frame()?;
    Ok(Binding::Frame { focus, function, address })
}

fn uses_locals(server: &Server, focus: Focus, expression: &str) -> bool {
    let locals =
        server.session.engine.call(ListLocalsUsed { focus: Some(focus), expression: expression.into() });
    !locals.is_ok_and(|locals| locals.is_empty())
}

fn delete(server: &mut Server, mut call: Call) -> Result<Fields> {
    let (objects, children_only) = (&mut server.variable_objects, call.take_flag("-c"));
    let [name] = call.exactly("[-c] NAME")?;
    objects.get(name)?;
    let children = objects.delete_descendants(name);
    let itself = !children_only && objects.by_name.remove(name).is_some();
    Ok(Fields::new().text("ndeleted", children + usize::from(itself)))
}

fn evaluate(server: &mut Server, mut call: Call) -> Result<Fields> {
    let format = call.take_value("-f")?.as_deref().map(parse_format).transpose()?;
    let object = server.variable_objects.get(call.exactly::<1>("[-f FORMAT] NAME")?[0])?.clone();
    let value = match format {
        None => object.value,
        Some((_, letter)) => object
            .viewpoint(server, &call)?
            .formatted(letter)
            .evaluate(&object.value.expression, Purpose::Observe)?,
    };
    Ok(Fields::new().text("value", summary(&value)))
}

fn assign(server: &mut Server, call: Call) -> Result<Fields> {
    let [name, first, rest @ ..] = &call.operands()[..] else { return call.misused("NAME EXPRESSION") };
    let object = server.variable_objects.get(name)?.clone();
    let value = object
        .viewpoint(server, &call)?
        .assign(&object.value.expression, &[&[*first], rest].concat().join(" "))?;
    let fields = Fields::new().text("value", summary(&value));
    let object = server.variable_objects.get(name)?;
    object.was_assigned |= value.text != object.value.text;
    object.value = value;
    Ok(fields)
}

fn set_format(server: &mut Server, call: Call) -> Result<Fields> {
    let [name, format] = call.exactly("NAME FORMAT")?;
    let mut object = Object { format: parse_format(format)?, ..server.variable_objects.get(name)?.clone() };
    if let Ok(viewpoint) = object.viewpoint(server, &call) {
        object.value = viewpoint.evaluate(&object.value.expression, Purpose::Observe).unwrap_or(object.value);
    }
    let fields = Fields::new().text("format", object.format.0).text("value", summary(&object.value));
    *server.variable_objects.get(name)? = object;
    Ok(fields)
}

fn set_frozen(server: &mut Server, call: Call) -> Result<Fields> {
    let [name, flag] = call.exactly("NAME 0|1")?;
    server.variable_objects.get(name)?.is_frozen = number::<u8>(flag, "the flag")? != 0;
    Ok(Fields::new())
}

fn list_children(server: &mut Server, mut call: Call) -> Result<Fields> {
    let detail = take_detail(&mut call)?;
    let (name, window) = match call.operands()[..] {
        [name] => (name, Window::ALL),
        [name, from, to] => (name, parse_range(from, to)?),
        _ => return call.misused("[PRINT-VALUES] NAME [FROM TO]"),
    };
    let parent = server.variable_objects.get(name)?.clone();
    let viewpoint = parent.viewpoint(server, &call)?.formatted(None);
    let mut children: Vec<Fields> = Vec::new();
    for (value, index) in viewpoint.children(&parent.value, window)?.into_iter().zip(window.first..) {
        let label = value
            .name
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
            .unwrap_or(&value.name)
            .to_string();
        // A map's keys may hold spaces, and some front ends do not quote a name.
        let is_word = !label.is_empty() && !label.contains([' ', '"']);
        let child_name = if is_word { format!("{name}.{label}") } else { format!("{name}.#{index}") };
        let fields = Fields::new().text("name", &child_name).text("exp", &label);
        let child = Object::new(Some(name.into()), label, parent.binding.clone(), &viewpoint, value);
        let known = server.variable_objects.by_name.entry(child_name).or_insert_with(|| child.clone());
        let keeps_own_value = known.is_frozen || known.format != child.format;
        let shown = if keeps_own_value { known } else { &child };
        children.push(Fields::new().tuple("child", fields.and(shown.describe(detail))));
    }
    let has_more = ((window.first + children.len()) as u64) < parent.children;
    let fields = Fields::new().text("numchild", children.len());
    let fields = if children.is_empty() { fields } else { fields.field_list("children", children) };
    Ok(fields.text("has_more", u8::from(has_more)))
}

/// Up to but without `to`. A negative bound means all.
fn parse_range(from: &str, to: &str) -> Result<Window> {
    let bound = |word| number::<isize>(word, "a child's index").map(|index| usize::try_from(index).ok());
    Ok(bound(from)?
        .zip(bound(to)?)
        .map_or(Window::ALL, |(first, end)| Window { first, limit: end.saturating_sub(first) }))
}

fn update(server: &mut Server, mut call: Call) -> Result<Fields> {
    let detail = take_detail(&mut call)?;
    let [root] = call.exactly("[PRINT-VALUES] NAME|*")?;
    let root = Some(root).filter(|root| !["*", "@"].contains(root));
    if let Some(root) = root {
        server.variable_objects.get(root)?;
        server.session.ensure_idle()?;
    }

    // Of a running program nothing can be read, which is no error unless an object was named.
    let is_stopped = !server.session.is_busy();
    let below = server.variable_objects.descendants(root, &|object| is_stopped && !object.is_frozen);
    let (mut changes, mut last) = (Vec::new(), None::<(Binding, Option<Viewpoint>)>);
    for name in root.map(String::from).into_iter().chain(below) {
        let objects = &server.variable_objects.by_name;
        let is_out_of_scope = |parent: &String| objects.get(parent).is_some_and(|parent| !parent.is_in_scope);
        let Some(object) =
            objects.get(&name).filter(|object| !object.parent.as_ref().is_some_and(is_out_of_scope))
        else {
            continue;
        };
        // A whole tree shares one binding, whose frame is looked for once.
        last.take_if(|(binding, _)| *binding != object.binding);
        let (_, viewpoint) =
            last.get_or_insert_with(|| (object.binding.clone(), object.binding.viewpoint(server, &call)));
        let object = server.variable_objects.get(&name)?;
        let type_before = object.value.type_name.clone();
        let Some(change) = object.refresh(viewpoint.clone(), detail) else { continue };
        if object.value.type_name != type_before {
            server.variable_objects.delete_descendants(&name);
        }
        changes.push(Fields::new().text("name", name).and(change).text("has_more", 0));
    }
    Ok(Fields::new().tuples("changelist", changes))
}
