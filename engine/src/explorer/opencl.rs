//! What OpenCL's calls do to its contexts, queues, programs, kernels and buffers.

use wavebreak_api::ObjectKind::{self, Allocation, Buffer, Context, Kernel, Program, Queue};
use wavebreak_api::{Address, Api, BuildState, ObjectDetail, ObjectId, ObjectMemory, SourceFile};

use super::call::{Call, Note};
use super::objects::{Objects, flag_names};

pub const CALLS: &[(&str, Note)] = &[
    ("clCreateContext", add_context),
    ("clCreateContextFromType", add_context),
    ("clRetainContext", |objects, call| retain(objects, call, Context)),
    ("clReleaseContext", |objects, call| release(objects, call, Context)),
    ("clCreateCommandQueue", |objects, call| add_queue(objects, call, call.argument(2))),
    ("clCreateCommandQueueWithProperties", |objects, call| {
        add_queue(objects, call, listed_queue_flags(call))
    }),
    ("clRetainCommandQueue", |objects, call| retain(objects, call, Queue)),
    ("clReleaseCommandQueue", |objects, call| release(objects, call, Queue)),
    ("clCreateProgramWithSource", add_program_with_source),
    ("clCreateProgramWithBinary", |objects, call| add_program(objects, call, None, BuildState::NotBuilt)),
    ("clCreateProgramWithIL", |objects, call| add_program(objects, call, None, BuildState::NotBuilt)),
    ("clLinkProgram", add_linked_program),
    ("clCompileProgram", |objects, call| note_build(objects, call, BuildState::Compiled)),
    ("clBuildProgram", |objects, call| note_build(objects, call, BuildState::Built)),
    ("clRetainProgram", |objects, call| retain(objects, call, Program)),
    ("clReleaseProgram", |objects, call| release(objects, call, Program)),
    ("clCreateKernel", |objects, call| {
        add_kernel(objects, call, call.result()?, call.text(call.argument(1)))
    }),
    ("clCreateKernelsInProgram", add_all_kernels),
    ("clCloneKernel", clone_kernel),
    ("clRetainKernel", |objects, call| retain(objects, call, Kernel)),
    ("clReleaseKernel", |objects, call| release(objects, call, Kernel)),
    ("clCreateBuffer", add_buffer),
    ("clCreateBufferWithProperties", add_buffer),
    ("clCreateSubBuffer", add_sub_buffer),
    ("clCreateImage", add_image),
    ("clCreateImage2D", add_image),
    ("clCreateImage3D", add_image),
    ("clCreateImageWithProperties", add_image),
    ("clRetainMemObject", |objects, call| retain(objects, call, Buffer)),
    ("clReleaseMemObject", |objects, call| release(objects, call, Buffer)),
    ("clSVMAlloc", add_shared_memory),
    ("clSVMFree", |objects, call| objects.release(call, (Allocation, call.argument(1)))),
];

// The numbers are the specification's.
const QUEUE_PROPERTIES: u64 = 0x1093;
const QUEUE_FLAGS: [(u64, &str); 3] = [(1, "out of order"), (2, "profiling"), (4, "on the device")];
const MEMORY_FLAGS: [(u64, &str); 4] =
    [(2, "write-only"), (4, "read-only"), (8, "uses host memory"), (16, "in host memory")];
const BUILD_FAILURES: [i32; 2] = [-11, -15];

const MOST_PROPERTIES: u64 = 32;
const MOST_LISTED: u64 = 1 << 16;
const LARGEST_SOURCE: usize = 64 << 20;

fn retain(objects: &mut Objects, call: &Call, kind: ObjectKind) -> Option<()> {
    call.succeeded()?;
    objects.retain((kind, call.argument(0)))
}

fn release(objects: &mut Objects, call: &Call, kind: ObjectKind) -> Option<()> {
    call.succeeded()?;
    objects.release(call, (kind, call.argument(0)))
}

fn add_context(objects: &mut Objects, call: &mut Call) -> Option<()> {
    objects.add(call, (Context, call.result()?), None, ObjectDetail::OpenClContext);
    Some(())
}

/// For a call that is given a context first, and returns its object.
fn add_to_context(objects: &mut Objects, call: &Call, kind: ObjectKind, detail: ObjectDetail) -> Option<()> {
    let handle = call.result()?;
    let context = objects.find_or_add(Api::OpenCl, (Context, call.argument(0)), ObjectDetail::OpenClContext);
    objects.add(call, (kind, handle), Some(context), detail);
    Some(())
}

fn add_queue(objects: &mut Objects, call: &Call, flags: u64) -> Option<()> {
    add_to_context(objects, call, Queue, ObjectDetail::Queue { properties: flag_names(flags, &QUEUE_FLAGS) })
}

fn listed_queue_flags(call: &Call) -> u64 {
    let list = call.argument(2);
    let pair =
        |index| call.word(list, 2 * index).filter(|&name| name != 0).zip(call.word(list, 2 * index + 1));
    (0..MOST_PROPERTIES)
        .map_while(pair)
        .find(|&(name, _)| name == QUEUE_PROPERTIES)
        .map_or(0, |(_, flags)| flags)
}

fn add_program(
    objects: &mut Objects,
    call: &Call,
    source: Option<SourceFile>,
    state: BuildState,
) -> Option<()> {
    add_to_context(objects, call, Program, ObjectDetail::Program { source, state, options: String::new() })
}

fn add_program_with_source(objects: &mut Objects, call: &mut Call) -> Option<()> {
    call.result()?;
    let (count, strings, lengths) = (call.argument(1), call.argument(2), call.argument(3));
    let mut text = Vec::new();
    for index in 0..count.min(MOST_LISTED) {
        let length = call.word(lengths, index).filter(|&length| lengths != 0 && length != 0);
        let room = LARGEST_SOURCE - text.len();
        text.extend(
            call.bytes(call.word(strings, index)?, length.map_or(room, |length| room.min(length as usize))),
        );
    }
    let source = call.sources.add_opencl(&text);
    add_program(objects, call, Some(source), BuildState::NotBuilt)
}

fn add_linked_program(objects: &mut Objects, call: &mut Call) -> Option<()> {
    let state =
        if call.returned.error(call.memory).is_some() { BuildState::Failed } else { BuildState::Built };
    add_program(objects, call, None, state)
}

fn note_build(objects: &mut Objects, call: &Call, on_success: BuildState) -> Option<()> {
    let outcome = match call.returned.result as i32 {
        0 => on_success,
        code if BUILD_FAILURES.contains(&code) => BuildState::Failed,
        _ => return None,
    };
    if let ObjectDetail::Program { state, options, .. } =
        &mut objects.find((Program, call.argument(0)))?.detail
    {
        (*state, *options) = (outcome, call.text(call.argument(3)));
    }
    Some(())
}

/// A kernel of a program that was made before tracking began has no holder.
fn add_kernel(objects: &mut Objects, call: &Call, handle: u64, name: String) -> Option<()> {
    let program = objects.id_of((Program, call.argument(0)));
    objects.add(call, (Kernel, handle), program, ObjectDetail::Kernel { name, source: None });
    Some(())
}

/// The call does not tell their names, and need not tell their number. Like their program, each begins with
/// the runtime's table of functions.
fn add_all_kernels(objects: &mut Objects, call: &mut Call) -> Option<()> {
    call.succeeded()?;
    let (room, kernels, count) = (call.argument(1), call.argument(2), call.argument(3));
    let count = call.word(count, 0).map_or(room, |count| room.min((count as u32).into()));
    let is_kernel = |handle: &u64| {
        call.word(*handle, 0).is_some() && call.word(*handle, 0) == call.word(call.argument(0), 0)
    };
    let handles = (0..count.min(MOST_LISTED)).map_while(|index| call.word(kernels, index).filter(is_kernel));
    handles.into_iter().try_for_each(|handle| add_kernel(objects, call, handle, String::new()))
}

fn clone_kernel(objects: &mut Objects, call: &mut Call) -> Option<()> {
    let original = objects.find((Kernel, call.argument(0)))?;
    let (holder, detail) = (original.holder, original.detail.clone());
    objects.add(call, (Kernel, call.result()?), holder, detail);
    Some(())
}

fn memory(call: &Call, size: Option<u64>) -> ObjectMemory {
    let properties = flag_names(call.returned.argument("flags").unwrap_or(0), &MEMORY_FLAGS);
    ObjectMemory { address: None, size, properties }
}

fn add_buffer(objects: &mut Objects, call: &mut Call) -> Option<()> {
    add_to_context(objects, call, Buffer, ObjectDetail::Memory(memory(call, call.returned.argument("size"))))
}

fn add_sub_buffer(objects: &mut Objects, call: &mut Call) -> Option<()> {
    let (handle, region) = (call.result()?, call.argument(3));
    let whole: Option<ObjectId> = objects.id_of((Buffer, call.argument(0)));
    let mut memory = memory(call, call.word(region, 1));
    memory.properties.push(format!("from offset {}", call.word(region, 0)?));
    objects.add(call, (Buffer, handle), whole, ObjectDetail::Memory(memory));
    Some(())
}

fn add_image(objects: &mut Objects, call: &mut Call) -> Option<()> {
    let mut memory = memory(call, None);
    memory.properties.insert(0, "image".into());
    add_to_context(objects, call, Buffer, ObjectDetail::Memory(memory))
}

fn add_shared_memory(objects: &mut Objects, call: &mut Call) -> Option<()> {
    let mut memory = memory(call, call.returned.argument("size"));
    memory.address = Some(Address::global(call.result()?));
    memory.properties.insert(0, "shared with the host".into());
    add_to_context(objects, call, Allocation, ObjectDetail::Memory(memory))
}
