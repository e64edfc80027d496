//! Listing the program's OpenCL, OpenGL and HIP objects, and opening one.

pub mod wording;

use anyhow::{Context, Result, ensure};
use wavebreak_api::request::{Explore, ListVariables};
use wavebreak_api::{
    Address, ApiObject, ObjectDetail, ObjectId, ObjectKind, ObjectMemory, ObjectTracking, PrintOptions,
    Purpose, VariableKind,
};

use super::Interpreter;
use super::arguments::{name_of_choice, parse_choice, required, split_first};
use super::describe::Table;
use super::entry::{Area, Command, Completion, Setting};
use super::grids::syntax;
use crate::text::{Role, Text};

pub const AREA: Area =
    Area { name: "objects", title: "OpenCL, OpenGL and HIP objects", commands: COMMANDS, settings: SETTINGS };

const COMMANDS: &[Command] = &[
    Command::new("info contexts", "", list).help(
        "List the program's OpenCL, OpenGL and HIP objects.\n\
         OpenCL contexts hold queues, programs, kernels and buffers; HIP devices hold streams and allocations.",
    ),
    Command::new("explore", "KIND N [TYPE] [WIDTH[xHEIGHT[xDEPTH]]]", open)
        .completes(Completion::Words(&["allocation", "buffer", "kernel", "module", "program"]))
        .help(
            "Open an object of `info contexts`: memory in `view`, and anything else by listing its source.\n\
             Without TYPE, the elements are those of a variable that points to the memory, or else floats.",
        ),
];

const TRACKING: [(&str, ObjectTracking); 3] =
    [("auto", ObjectTracking::Auto), ("on", ObjectTracking::On), ("off", ObjectTracking::Off)];

const SETTINGS: &[Setting] = &[Setting {
    name: "track-objects",
    usage: "auto|on|off",
    help: "Whether the calls that make and free OpenCL, OpenGL and HIP objects are followed.\n\
           `auto` gives up on a program that makes them often enough to be slowed.",
    set: |interpreter, value| {
        let tracking = parse_choice(value, &TRACKING)?;
        interpreter.change_settings(|settings| settings.object_tracking = tracking)
    },
    show: |interpreter| {
        let tracking = interpreter.settings()?.object_tracking;
        let name = name_of_choice(tracking, &TRACKING);
        Ok(format!("Tracking of API objects is \"{name}\"."))
    },
}];

fn list(interpreter: &mut Interpreter, _: &str) -> Result<()> {
    interpreter.focus_or("The program is not being run.")?;
    let exploration = interpreter.call(Explore {})?;
    let mut table = Table::new(&["Object", "Handle", "Made By", "What"]);
    for (depth, object) in exploration.flattened() {
        table.row([
            format!("{}{}", "  ".repeat(depth), wording::title(object, depth)).into(),
            wording::handle(object),
            object.made_by.as_ref().map(|site| site.to_string().into()).unwrap_or_default(),
            wording::summary(object),
        ]);
    }
    match (table.is_empty(), exploration.gaps.is_empty()) {
        (false, _) => interpreter.say(table),
        (true, true) => interpreter.say(wording::NO_OBJECTS),
        (true, false) => {}
    }
    for (api, gap) in exploration.gaps {
        interpreter.say(Text::styled(Role::Note, wording::gap(api, gap)));
    }
    Ok(())
}

fn open(interpreter: &mut Interpreter, text: &str) -> Result<()> {
    let (kind, rest) = split_first(required(text, "an object, such as \"buffer 1\"")?);
    let (kind, (number, element)) = (parse_choice(kind, &ObjectKind::NAMED)?, split_first(rest));
    let id = ObjectId { kind, number: interpreter.integer(required(number, "the object's number")?)? };
    let object = find(interpreter, id)?;
    if let ObjectDetail::Memory(memory) = &object.detail {
        let (element, shape) = match syntax::split_last_word(element) {
            (element, shape) if syntax::shape(shape).is_some() => (element, shape),
            _ => (element, ""),
        };
        let array = as_array(interpreter, id, memory, element)?;
        return interpreter.run(format!("view {array} {shape}").trim_end());
    }
    ensure!(element.is_empty(), "Only a buffer or an allocation takes a type.");
    let source = wording::source_of(&object).with_context(|| format!("No source is known for {id}."))?;
    interpreter.list_around(source)
}

fn find(interpreter: &mut Interpreter, id: ObjectId) -> Result<ApiObject> {
    let exploration = interpreter.engine.call(Explore {})?;
    let found = exploration.flattened().into_iter().find(|(_, object)| object.id == id);
    found
        .map(|(_, object)| object.clone())
        .with_context(|| format!("There is no {id}; see \"info contexts\"."))
}

/// An expression for all of the memory.
fn as_array(
    interpreter: &mut Interpreter,
    id: ObjectId,
    memory: &ObjectMemory,
    element: &str,
) -> Result<String> {
    let size =
        memory.size.with_context(|| format!("The elements of {id} cannot be shown: it is an image."))?;
    let address = memory.address.with_context(|| {
        format!(
            "The address of {id} is unknown: it is on no device yet, on several, or not on AMD's runtime."
        )
    })?;
    let pointer = match element {
        "" => pointer_to(interpreter, address).unwrap_or_else(|| format!("(float *){address}")),
        _ => format!("({element} *){address}"),
    };
    let element_size = size_of_target(interpreter, &pointer)?;
    ensure!(
        element_size <= size,
        "One element has {element_size} bytes, and {id} has {size}; name a smaller type."
    );
    Ok(format!("*{pointer}@{}", size / element_size))
}

fn size_of_target(interpreter: &mut Interpreter, pointer: &str) -> Result<u64> {
    let size = interpreter.evaluate_plainly(&format!("sizeof(*{pointer})"), Purpose::Observe)?;
    Ok(size.number.map_or(1, |size| size as u64).max(1))
}

/// A variable of the selected frame that points there, and says to what.
fn pointer_to(interpreter: &mut Interpreter, address: Address) -> Option<String> {
    let focus = interpreter.selection.focus()?;
    let options = PrintOptions::default();
    let variables = [VariableKind::Arguments, VariableKind::Locals].into_iter().flat_map(|kind| {
        interpreter.engine.call(ListVariables { focus, kind, options: options.clone() }).unwrap_or_default()
    });
    let mut pointers =
        variables.filter(|variable| variable.children == 1 && variable.type_name.contains('*'));
    let address = address.to_string();
    pointers
        .find(|pointer| pointer.text.split(' ').any(|word| word == address))
        .map(|pointer| pointer.expression)
}
