//! What a wave and its lane are called in expressions: HIP's built-in variables and ROCgdb's.

use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use wavebreak_api::{Dim3, DispatchInfo};
use wavebreak_symbols::StructKeyword;
use wavebreak_symbols::location::Unavailable;

use crate::value::types::{self, BUILTIN};
use crate::value::{Target, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkItemVariable {
    ThreadIndex,
    BlockIndex,
    BlockSize,
    GridSize,
    WaveSize,
}

static DIM3: LazyLock<Type> = LazyLock::new(|| {
    types::record(
        "dim3",
        StructKeyword::Struct,
        ["x", "y", "z"].map(|name| (name.to_owned(), BUILTIN.unsigned.clone())),
    )
});

pub const WAVE_VARIABLES: [&str; 9] = [
    "_lane",
    "_lane_count",
    "_wave_id",
    "_dispatch_pos",
    "_thread_workgroup_pos",
    "_lane_workgroup_pos",
    "_agent",
    "_queue",
    "_dispatch",
];

impl WorkItemVariable {
    pub const ALL: [(&str, WorkItemVariable); 5] = [
        ("threadIdx", WorkItemVariable::ThreadIndex),
        ("blockIdx", WorkItemVariable::BlockIndex),
        ("blockDim", WorkItemVariable::BlockSize),
        ("gridDim", WorkItemVariable::GridSize),
        ("warpSize", WorkItemVariable::WaveSize),
    ];

    pub fn named(name: &str) -> Option<WorkItemVariable> {
        WorkItemVariable::ALL
            .into_iter()
            .find(|(spelling, _)| *spelling == name)
            .map(|(_, variable)| variable)
    }

    pub fn value(self, target: &Target) -> Result<Value> {
        let (wave, lane) = target
            .machine
            .wave()
            .zip(target.lane)
            .ok_or_else(|| anyhow!("Only a GPU wave has HIP's built-in variables."))?;
        let (position, dispatch) = (wave.info.position, wave.dispatch.as_ref());
        let coordinates = match self {
            WorkItemVariable::WaveSize => return Ok(Value::int(wave.info.size as i32)),
            WorkItemVariable::ThreadIndex if !wave.info.used().contains(lane) => {
                return Ok(Value::unavailable(
                    DIM3.clone(),
                    Unavailable::because("this lane holds no work-item"),
                ));
            }
            WorkItemVariable::ThreadIndex => wave.info.work_item(lane),
            WorkItemVariable::BlockIndex => position.map(|position| position.group),
            WorkItemVariable::BlockSize => dispatch.map(|dispatch| dispatch.group_size),
            WorkItemVariable::GridSize => dispatch.map(DispatchInfo::groups),
        };
        Ok(match coordinates {
            Some([x, y, z]) => {
                Value::of_bits(DIM3.clone(), u128::from(x) | u128::from(y) << 32 | u128::from(z) << 64)
            }
            None => Value::unavailable(
                DIM3.clone(),
                Unavailable::because(
                    "unknown: the wave began before the debugger attached; HSA_ENABLE_DEBUG=1 would help",
                ),
            ),
        })
    }
}

/// One of [`WAVE_VARIABLES`], where the focus has it.
pub fn wave_variable(target: &Target, name: &str) -> Option<Value> {
    let Some((wave, lane)) = target.machine.wave().map(|wave| &wave.info).zip(target.lane) else {
        return matches!(name, "_lane" | "_lane_count").then(|| Value::int(0));
    };
    let joined = |position: Option<Dim3>| position.map_or("?,?,?".into(), |[x, y, z]| format!("{x},{y},{z}"));
    let index = || wave.position.map_or("?".into(), |position| position.index_in_group.to_string());
    let text = |text: String| Value::string(text.as_bytes());
    Some(match name {
        "_lane" => Value::int(lane.0.into()),
        "_lane_count" => Value::int(wave.used().count() as i32),
        "_wave_id" | "_dispatch_pos" => {
            text(format!("({})/{}", joined(wave.position.map(|position| position.group)), index()))
        }
        "_thread_workgroup_pos" => text(index()),
        "_lane_workgroup_pos" => text(format!("[{}]", joined(wave.work_item(lane)))),
        "_agent" => Value::int(wave.agent.0 as i32),
        "_queue" => Value::int(wave.queue.0 as i32),
        "_dispatch" => Value::int(wave.position?.dispatch.0 as i32),
        _ => return None,
    })
}
