//! What HIP's calls do to its streams and allocations. Its modules are known without any call.

use wavebreak_api::ObjectKind::{Allocation, Device, Stream};
use wavebreak_api::{Address, Api, ObjectDetail, ObjectId, ObjectMemory};

use super::call::{Call, Note};
use super::objects::{Objects, flag_names};

pub const CALLS: &[(&str, Note)] = &[
    ("hipSetDevice", set_device),
    ("hipDeviceReset", reset_device),
    ("hipStreamCreate", add_stream),
    ("hipStreamCreateWithFlags", add_stream),
    ("hipStreamCreateWithPriority", add_stream),
    ("hipExtStreamCreateWithCUMask", add_stream),
    ("hipStreamDestroy", |objects, call| {
        call.succeeded().and_then(|()| objects.release(call, (Stream, call.argument(0))))
    }),
    ("hipMalloc", |objects, call| allocate(objects, call, None)),
    ("hipExtMallocWithFlags", |objects, call| allocate(objects, call, None)),
    ("hipMallocAsync", |objects, call| allocate(objects, call, Some("from a pool"))),
    ("hipMallocFromPoolAsync", |objects, call| allocate(objects, call, Some("from a pool"))),
    ("hipMallocManaged", |objects, call| allocate(objects, call, Some("managed"))),
    ("hipHostMalloc", |objects, call| allocate(objects, call, Some(ON_HOST))),
    ("hipHostAlloc", |objects, call| allocate(objects, call, Some(ON_HOST))),
    ("hipMallocHost", |objects, call| allocate(objects, call, Some(ON_HOST))),
    ("hipMemAllocHost", |objects, call| allocate(objects, call, Some(ON_HOST))),
    ("hipMallocPitch", |objects, call| {
        add_rows(objects, call, call.word(call.argument(1), 0)?, call.argument(3))
    }),
    ("hipMemAllocPitch", |objects, call| {
        add_rows(objects, call, call.word(call.argument(1), 0)?, call.argument(3))
    }),
    ("hipMalloc3D", add_volume),
    ("hipHostRegister", register),
    ("hipFree", free),
    ("hipFreeAsync", free),
    ("hipFreeHost", free),
    ("hipHostFree", free),
    ("hipHostUnregister", free),
    ("hiprtcCreateProgram", note_source),
    // Only for the warning about a build that fails.
    ("hiprtcCompileProgram", |_, _| None),
];

const ON_HOST: &str = "in host memory";
const STREAM_FLAGS: [(u64, &str); 1] = [(1, "non-blocking")];

fn set_device(objects: &mut Objects, call: &mut Call) -> Option<()> {
    call.succeeded()?;
    objects.current_devices.insert(call.returned.thread, call.argument(0));
    Some(())
}

fn current_device(objects: &mut Objects, call: &Call) -> ObjectId {
    let number = objects.current_devices.get(&call.returned.thread).copied().unwrap_or(0);
    objects.find_or_add(Api::Hip, (Device, number), ObjectDetail::Device { gpu: None })
}

fn reset_device(objects: &mut Objects, call: &mut Call) -> Option<()> {
    call.succeeded()?;
    let device = Some(current_device(objects, call));
    let held: Vec<_> =
        objects.all.iter().filter(|(_, object)| object.holder == device).map(|(id, _)| *id).collect();
    held.into_iter().for_each(|id| drop(objects.let_go(id)));
    Some(())
}

fn add_stream(objects: &mut Objects, call: &mut Call) -> Option<()> {
    let handle = call.stored_handle()?;
    let mut properties = flag_names(call.returned.argument("flags").unwrap_or(0), &STREAM_FLAGS);
    properties
        .extend(call.returned.argument("priority").map(|priority| format!("priority {}", priority as i32)));
    let device = current_device(objects, call);
    objects.add(call, (Stream, handle), Some(device), ObjectDetail::Queue { properties });
    Some(())
}

fn add_allocation(
    objects: &mut Objects,
    call: &Call,
    address: u64,
    size: u64,
    property: Option<String>,
) -> Option<()> {
    let memory = ObjectMemory {
        address: Some(Address::global(address)),
        size: Some(size),
        properties: property.into_iter().collect(),
    };
    let device = current_device(objects, call);
    objects.add(call, (Allocation, address), Some(device), ObjectDetail::Memory(memory));
    Some(())
}

fn allocate(objects: &mut Objects, call: &Call, property: Option<&str>) -> Option<()> {
    add_allocation(objects, call, call.stored_handle()?, call.argument(1), property.map(Into::into))
}

fn add_rows(objects: &mut Objects, call: &Call, pitch: u64, rows: u64) -> Option<()> {
    add_allocation(
        objects,
        call,
        call.stored_handle()?,
        pitch.checked_mul(rows)?,
        Some(format!("pitch {pitch}")),
    )
}

/// Its extent is a structure of width, height and depth, which is passed on the stack.
fn add_volume(objects: &mut Objects, call: &mut Call) -> Option<()> {
    let rows = call.word_on_stack(1)?.checked_mul(call.word_on_stack(2)?)?;
    add_rows(objects, call, call.word(call.argument(0), 1)?, rows)
}

fn register(objects: &mut Objects, call: &mut Call) -> Option<()> {
    call.succeeded()?;
    add_allocation(objects, call, call.argument(0), call.argument(1), Some(ON_HOST.into()))
}

fn free(objects: &mut Objects, call: &mut Call) -> Option<()> {
    call.succeeded()?;
    objects.release(call, (Allocation, call.argument(0)))
}

/// It can then be listed before it is loaded, and even if the compiler does not embed it.
fn note_source(_: &mut Objects, call: &mut Call) -> Option<()> {
    call.succeeded()?;
    let (text, name) = (call.bytes(call.argument(1), usize::MAX), call.text(call.argument(2)));
    call.sources.add_hiprtc(&text, name);
    Some(())
}
