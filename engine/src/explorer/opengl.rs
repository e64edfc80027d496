//! What the calls of EGL and GLX do to OpenGL contexts.

use wavebreak_api::ObjectKind::Context;
use wavebreak_api::{Api, ObjectDetail};

use super::call::{Call, Note};
use super::objects::Objects;

pub const CALLS: &[(&str, Note)] = &[
    ("eglCreateContext", |objects, call| add(objects, call, call.argument(2))),
    ("glXCreateContext", |objects, call| add(objects, call, call.argument(2))),
    ("glXCreateContextAttribsARB", |objects, call| add(objects, call, call.argument(2))),
    ("glXCreateNewContext", |objects, call| add(objects, call, call.argument(3))),
    ("eglMakeCurrent", make_current),
    ("glXMakeCurrent", make_current),
    ("glXMakeContextCurrent", make_current),
    ("eglReleaseThread", |objects, call| call.result().map(|_| leave_current(objects, call))),
    ("eglDestroyContext", |objects, call| {
        call.result().and_then(|_| objects.release(call, (Context, call.argument(1))))
    }),
    ("glXDestroyContext", |objects, call| objects.release(call, (Context, call.argument(1)))),
];

fn detail(objects: &Objects, call: &Call, shared: u64) -> ObjectDetail {
    ObjectDetail::OpenGlContext {
        interface: call.returned.function.name[..3].to_uppercase(),
        shares_with: objects.id_of((Context, shared)),
        current_in: None,
    }
}

fn add(objects: &mut Objects, call: &Call, shared: u64) -> Option<()> {
    objects.add(call, (Context, call.result()?), None, detail(objects, call, shared));
    Some(())
}

/// A context that is destroyed lasts for as long as it is current, so being current counts as a reference.
fn make_current(objects: &mut Objects, call: &mut Call) -> Option<()> {
    call.result()?;
    let key = (Context, call.returned.argument("ctx")?);
    if key.1 != 0 {
        objects.find_or_add(Api::OpenGl, key, detail(objects, call, 0));
        objects.retain(key);
    }
    leave_current(objects, call);
    if let ObjectDetail::OpenGlContext { current_in, .. } = &mut objects.find(key)?.detail {
        *current_in = Some(call.returned.thread);
    }
    Some(())
}

fn leave_current(objects: &mut Objects, call: &Call) {
    let left = objects.all.values_mut().find_map(|object| match &mut object.detail {
        ObjectDetail::OpenGlContext { current_in, .. } => {
            current_in.take_if(|thread| *thread == call.returned.thread).map(|_| object.handle)
        }
        _ => None,
    });
    if let Some(handle) = left {
        objects.release(call, (Context, handle));
    }
}
