//! The text of `info registers` and `info all-registers`.

use anyhow::bail;
use wavebreak_api::{Lane, Register, RegisterGroup, RegisterShape};

use super::{GROUPS, Reading, RegisterFile, Row, group_name, little_endian};

const SCALARS_PER_LINE: usize = 8;
/// A bare `info registers` keeps a wave's vector registers within this many lines.
const VECTOR_LINES: usize = 20;
/// Two short vector rows share a line of 80 columns.
const HALF_LINE: usize = 39;
/// The special registers that explain where a wave is and what it will do next.
const EVERYDAY_SPECIALS: [&str; 4] = ["pc", "exec", "vcc", "status"];

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// `info registers`
    Brief,
    /// `info all-registers`
    Everything,
}

/// The lines for `arguments`, which name registers and groups as in gdb. `lane` is the focus's.
pub fn listing(
    registers: &[Register],
    lane: Option<Lane>,
    arguments: &str,
    extent: Extent,
) -> anyhow::Result<Vec<String>> {
    let file = RegisterFile::new(registers, lane);
    let mut lines = Vec::new();
    for word in arguments.split_whitespace().map(|word| word.trim_start_matches('$')) {
        if let Some(index) = find(registers, word) {
            lines.push(complete_line(&file, index));
        } else if word == "all" {
            lines.extend(everything(&file));
        } else if word == "general" {
            lines.extend(brief(&file));
        } else if let Some(&group) = GROUPS.iter().find(|&&group| group_name(group) == word) {
            lines.extend(rows_of(&file, group).iter().map(line));
        } else {
            bail!("Invalid register `{word}'");
        }
    }
    Ok(match extent {
        _ if !arguments.trim().is_empty() => lines,
        Extent::Brief => brief(&file),
        Extent::Everything => everything(&file),
    })
}

fn find(registers: &[Register], name: &str) -> Option<usize> {
    let position = |name: &str| registers.iter().position(|register| register.name == name);
    position(name).or_else(|| match name {
        "pc" => position("rip"),
        "sp" => position("rsp"),
        "fp" => position("rbp"),
        _ => None,
    })
}

fn everything(file: &RegisterFile) -> Vec<String> {
    (0..file.registers.len()).map(|index| complete_line(file, index)).collect()
}

/// gdb's line for one register, with every lane or element.
fn complete_line(file: &RegisterFile, index: usize) -> String {
    let register = &file.registers[index];
    let text = match register.shape {
        _ if register.bytes.is_none() => return line(&file.row(index, None)),
        RegisterShape::PerLane => {
            let lanes: Vec<_> =
                file.values(index, Reading::Hex).iter().map(|bits| format!("{bits:#x}")).collect();
            format!("{{{}}}", lanes.join(", "))
        }
        RegisterShape::Packed => {
            let view = |reading| file.row(index, Some(reading)).value;
            format!(
                "{{float = {}, double = {}, int32 = {}}}",
                view(Reading::F32),
                view(Reading::F64),
                view(Reading::Hex)
            )
        }
        _ => {
            let mut row = file.row(index, Some(Reading::Hex));
            if matches!(register.shape, RegisterShape::CodePointer | RegisterShape::DataPointer) {
                row.meaning = format!("{} {}", row.value, row.meaning);
            }
            return line(&row);
        }
    };
    format!("{:<14} {text}", register.name)
}

fn brief(file: &RegisterFile) -> Vec<String> {
    let indices = 0..file.registers.len();
    let Some(lane) = file.lane else {
        let general = indices.filter(|&index| file.registers[index].group == RegisterGroup::General);
        return general.map(|index| complete_line(file, index)).collect();
    };
    let specials = EVERYDAY_SPECIALS.iter().filter_map(|name| find(file.registers, name));
    let mut lines: Vec<String> = specials.map(|index| line(&file.row(index, None))).collect();
    lines.extend(scalar_table(file));
    lines.push(format!("Vector registers, in lane {lane} and across the active lanes:"));
    lines.extend(vector_table(file));
    lines
}

fn rows_of(file: &RegisterFile, group: RegisterGroup) -> Vec<Row> {
    let rows = file.rows(|_| None).into_iter();
    rows.filter(|(index, _)| file.registers[*index].group == group).map(|(_, row)| row).collect()
}

fn line(row: &Row) -> String {
    let text = format!("{:<14} {:<19} {}{}", label(row), row.value, row.meaning.trim_end(), variables(row));
    text.trim_end().into()
}

fn label(row: &Row) -> String {
    match row.reading {
        Some(reading) if reading.is_float() => format!("{} {}", row.name, reading.name()),
        _ => row.name.clone(),
    }
}

fn variables(row: &Row) -> String {
    if row.variables.is_empty() { String::new() } else { format!("  ({})", row.variables.join(", ")) }
}

/// Eight to a line, in hex; lines of zeros are joined.
fn scalar_table(file: &RegisterFile) -> Vec<String> {
    let scalars: Vec<_> =
        file.registers.iter().filter(|register| register.group == RegisterGroup::Scalar).collect();
    let bits = |register: &Register| register.bytes.as_deref().map(little_endian);
    let is_zero = |row: &[&Register]| row.iter().all(|register| bits(register) == Some(0));
    let cell =
        |register: &&Register| bits(register).map_or("        ?".into(), |bits| format!(" {bits:08x}"));
    let rows: Vec<_> = scalars.chunks(SCALARS_PER_LINE).collect();
    rows.chunk_by(|above, below| is_zero(above) && is_zero(below))
        .map(|run| match run.concat().as_slice() {
            all @ [first, .., last] if is_zero(all) => {
                format!("{:<14} all 0", format!("{}-{}", first.name, last.name))
            }
            all => format!("{:<5}{}", all[0].name, all.iter().map(cell).collect::<String>()),
        })
        .collect()
}

/// Neighbours that hold the same are joined, and short rows share a line.
fn vector_table(file: &RegisterFile) -> Vec<String> {
    let mut rows = rows_of(file, RegisterGroup::Vector);
    rows.extend(rows_of(file, RegisterGroup::Accumulator));
    let is_plain = |row: &Row| row.variables.is_empty() && row.meaning == format!("all {}", row.value);
    let same = |above: &Row, below: &Row| {
        (above.span, below.span) == (1, 1)
            && is_plain(above)
            && is_plain(below)
            && above.value == below.value
            && above.name.get(..1) == below.name.get(..1)
    };
    let mut lines: Vec<String> = Vec::new();
    for run in rows.chunk_by(same) {
        let text = match run {
            [first, .., last] => format!("{:<8} {}", format!("{}-{}", first.name, last.name), first.meaning),
            [row] if is_plain(row) => format!("{:<8} {}", label(row), row.meaning),
            [row] => format!("{:<8} {:<7} {}{}", label(row), row.value, row.meaning, variables(row)),
            [] => continue,
        };
        let is_full = lines.len() == VECTOR_LINES;
        match lines.last_mut() {
            Some(left) if left.len() < HALF_LINE && text.len() <= HALF_LINE => {
                *left = format!("{left:<HALF_LINE$} {text}");
            }
            _ if is_full => {
                lines.push(format!("From {} on: `info registers vector`.", run[0].name));
                break;
            }
            _ => lines.push(text),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use expect_test::expect;
    use wavebreak_api::FlagField;

    use super::*;

    fn register(name: &str, group: RegisterGroup, shape: RegisterShape, words: &[u32]) -> Register {
        let bytes = Some(words.iter().flat_map(|word| word.to_le_bytes()).collect());
        Register { name: name.into(), group, shape, bytes, symbol: None, variables: Vec::new() }
    }

    fn wave() -> Vec<Register> {
        let field = |name: &str, first_bit, width| FlagField { name: name.into(), first_bit, width };
        let status =
            RegisterShape::Flags(vec![field("SCC", 0, 1), field("PRIO", 1, 2), field("HALT", 13, 1)]);
        let mut registers = vec![
            register("exec", RegisterGroup::Special, RegisterShape::LaneMask, &[u32::MAX, 0]),
            register("status", RegisterGroup::Special, status, &[0b101]),
        ];
        let scalar = |n| {
            register(&format!("s{n}"), RegisterGroup::Scalar, RegisterShape::Signed, &[n * u32::from(n < 8)])
        };
        registers.extend((0..32).map(scalar));
        registers.extend((0..16).map(|number| {
            let lanes = (0..64).map(|lane: u32| match number {
                0 => lane,
                1 => (0.25 * lane as f32).to_bits(),
                2 => 0xc00 + 4 * lane,
                3 => 0x7f3a,
                _ => 0,
            });
            register(
                &format!("v{number}"),
                RegisterGroup::Vector,
                RegisterShape::PerLane,
                &lanes.collect::<Vec<_>>(),
            )
        }));
        registers
    }

    #[test]
    fn a_wave_is_folded() {
        let lines = listing(&wave(), Some(Lane(5)), "", Extent::Brief).unwrap();
        expect![[r#"
            exec           0xffffffff          32 of 64 lanes: 0-31
            status         0x5                 [ SCC PRIO=2 ]
            s0    00000000 00000001 00000002 00000003 00000004 00000005 00000006 00000007
            s8-s31         all 0
            Vector registers, in lane 5 and across the active lanes:
            v0       5       lane                   v1 f32   1.25    0.25*lane
            v[2:3]   0x7f3a00000c14 0x7f3a00000c00 + 4*lane
            v4-v15   all 0"#]]
        .assert_eq(&lines.join("\n"));
    }

    #[test]
    fn a_named_register_is_shown_whole() {
        let lines = listing(&wave(), Some(Lane(5)), "$s7 v0", Extent::Brief).unwrap();
        assert_eq!(lines[0], "s7             0x7                 7");
        assert!(lines[1].starts_with("v0             {0x0, 0x1, ") && lines[1].ends_with(" 0x3f}"));
        let error = listing(&wave(), Some(Lane(5)), "v99", Extent::Brief).unwrap_err();
        assert_eq!(error.to_string(), "Invalid register `v99'");
    }
}
