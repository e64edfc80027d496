//! The few ioctls of the render node that libdrm needs before it accepts a device.

use bytemuck::{Pod, Zeroable};
use nix::errno::Errno;

use super::call::{Arguments, Outcome};
use crate::abi::structures;
use crate::hardware::{CLOCK_KILOHERTZ, Hardware};

const GET_VERSION: u8 = 0x00;
const GET_CLIENT: u8 = 0x05;
const GET_INFO: u8 = 0x45;

const IS_WORKING: u32 = 0x00;
const DEVICE_INFO: u32 = 0x16;
const LONGEST_ANSWER: u32 = 4096;

structures! {
    Text { length: u64, address: u64 }
    Version { numbers: [u32; 4], texts: [Text; 3] }
    Client { index: u32, authenticated: u32 }
    Query { answer: u64, size: u32, question: u32 }
    DeviceInfo {
        device_id: u32, chip_revisions: [u32; 2], revision: u32, family: u32, engines: u32, arrays_per_engine: u32,
        clock_kilohertz: u32, unused: [u64; 14], address_range: [u64; 2], address_alignment: u64,
    }
}

pub fn ioctl(hardware: &Hardware, number: u8, arguments: Arguments) -> Outcome {
    match number {
        GET_VERSION => get_version(arguments),
        GET_CLIENT => arguments.put(Client { authenticated: 1, ..arguments.get()? }),
        GET_INFO => get_info(hardware, arguments),
        _ => Err(Errno::EINVAL.into()),
    }
}

fn get_version(arguments: Arguments) -> Outcome {
    let mut version = Version { numbers: [3, 57, 0, 0], ..arguments.get()? };
    for (buffer, text) in version.texts.iter_mut().zip(["amdgpu", "0", "simulated AMD GPU"]) {
        arguments.memory.write(buffer.address, &text.as_bytes()[..text.len().min(buffer.length as usize)])?;
        buffer.length = text.len() as u64;
    }
    arguments.put(version)
}

fn get_info(hardware: &Hardware, arguments: Arguments) -> Outcome {
    let query: Query = arguments.get()?;
    let mut answer = match query.question {
        IS_WORKING => vec![1],
        DEVICE_INFO => bytemuck::bytes_of(&device_info(hardware)).to_vec(),
        // Registers and firmware versions, for which zero will do.
        _ => Vec::new(),
    };
    answer.resize(query.size.min(LONGEST_ANSWER) as usize, 0);
    Ok(arguments.memory.write(query.answer, &answer)?)
}

fn device_info(hardware: &Hardware) -> DeviceInfo {
    let model = hardware.model();
    DeviceInfo {
        device_id: model.device_id,
        revision: model.revision,
        family: model.family,
        engines: hardware.engines_per_die(),
        arrays_per_engine: 1,
        clock_kilohertz: CLOCK_KILOHERTZ,
        address_range: [2 << 20, 1 << 47],
        address_alignment: 4096,
        ..DeviceInfo::default()
    }
}
