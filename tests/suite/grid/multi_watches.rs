//! One expression across the work-items that are on the GPU.

use serde_json::json;

use super::*;
use crate::support::debugger::assert_in_order;
use crate::support::gpu::Gpu;

/// What `value` gives for each work-item of the kernel `cube`, in a grid's order.
fn in_cube(value: impl Fn(i64, i64, i64) -> Json) -> Json {
    (0..256).map(|id| value(id % 16, id / 16 % 8, id / 128)).collect()
}

fn ratio(x: i64, y: i64, z: i64) -> Json {
    if (x, y, z) == (11, 5, 1) { json!("nan") } else { json!(1.0 + z as f64) }
}

/// Every wave stops at a breakpoint in these, as only a kind simulator promises.
fn kind_gpus() -> impl Iterator<Item = Gpu> {
    Gpu::each().into_iter().map(|gpu| Gpu::kind(&gpu.architecture))
}

#[test]
fn variables_and_expressions_have_each_work_items_own_value() {
    let program = program("-O0");
    for gpu in kind_gpus() {
        let commands =
            "break @ratio; run cube; multi-watch ratio; multi-watch pair.high; multi-watch pair.low
            multi-watch odd; multi-watch id * 2 + threadIdx.x; multi-watch x > 3 && y < 2 ? -distance / 2 : z
            multi-watch (unsigned char) (id - 3) % 5u; multi-watch out[id] + id; multi-watch 12 / x";
        let expected = [
            in_cube(ratio),
            in_cube(|x, y, z| json!((1 << 60) + (z * 8 + y) * 16 + x)),
            in_cube(|x, _, _| json!(-x)),
            in_cube(|x, _, _| json!(x % 2)),
            in_cube(|x, y, z| json!(((z * 8 + y) * 16 + x) * 2 + x % 8)),
            in_cube(|x, y, z| match x > 3 && y < 2 {
                true => json!(-(((x - 11).abs() + 5 - y + 1 - z) as f64) / 2.0),
                false => json!(z as f64),
            }),
            in_cube(|x, y, z| json!(((z * 8 + y) * 16 + x - 3) as u8 % 5)),
            in_cube(|x, y, z| json!(((z * 8 + y) * 16 + x) as f64)),
            in_cube(|x, _, _| json!(12i64.checked_div(x))),
        ];
        let views = views(Debugger::on_gpu(&gpu, &program), commands);
        for (index, expected) in expected.iter().enumerate() {
            assert_eq!(views[index]["grid"]["values"], *expected, "view {index} on {gpu:?}");
        }
        assert_eq!(views[1]["summary"]["maximum"], json!({ "at": [15, 7, 1], "value": (1i64 << 60) + 255 }));
        assert_eq!(views[8]["grid"]["reason"], "Division by zero");
    }
}

/// A comma keeps an expression from the short cut that does a whole wave at once.
#[test]
fn a_wave_at_once_and_lane_by_lane_agree() {
    let numbers =
        ["x - 8", "at * 99999999u", "sum / 7", "-(long) at << 33", "(char) at", "in[at] * 1e300", "!(x & 1)"];
    let operators = ["+", "*", "/", "%", ">>", "^", "<", "&&"];
    let pairs = numbers.iter().cycle().zip(numbers.iter().rev().cycle().skip(1).step_by(2));
    let combined = pairs.zip(operators.iter().cycle()).take(numbers.len() * operators.len());
    let mut expressions: Vec<_> = combined
        .map(|((left, right), operator)| match *operator {
            "%" | ">>" | "^" => format!("(int) ({left}) {operator} ((unsigned long) ({right}) % 31 + 1)"),
            _ => format!("({left}) {operator} ({right})"),
        })
        .collect();
    expressions.extend(
        [
            "tile[row][column + 1] - tile[0][0]",
            "x > 40 || in[at + 1] < 9",
            "~blockIdx.y * blockDim.y + threadIdx.y",
            "(float) at / 3",
            "(bool) (sum - 3)",
            "x ? 100 / x : -1",
            "x & 1 ? -x : 7u",
            "(x - 9) / 4 % 3 >> 1",
            "*(in + 3) + *in",
        ]
        .map(String::from),
    );
    let watches = expressions.iter().map(|text| format!("multi-watch {text}; multi-watch 0, {text}\n"));
    let (gpu, program) = (Gpu::kind("gfx90a"), program("-O0"));
    let commands = format!("break @blurred; run blur; {}", watches.collect::<String>());
    let views = views(Debugger::on_gpu(&gpu, &program), &commands);
    assert_eq!(views.len(), 2 * expressions.len());
    for (pair, text) in views.chunks(2).zip(&expressions) {
        assert_eq!(pair[0], pair[1], "{text}");
    }
}

#[test]
fn optimised_variables_are_read_from_their_registers() {
    let programs = [program("-O2"), Dialect::Amd.build_for_any_gpu("grids.hip", "-O2")];
    let pairs =
        kind_gpus().map(|gpu| (gpu, &programs[0])).chain(kind_gpus().take(1).map(|gpu| (gpu, &programs[1])));
    for (gpu, program) in pairs {
        let views = views(
            Debugger::on_gpu(&gpu, program),
            "break @ratio; run cube; multi-watch ratio; multi-watch id",
        );
        assert_eq!(views[0]["grid"]["values"], in_cube(ratio), "{gpu:?}");
        assert_eq!(views[1]["grid"]["values"], in_cube(|x, y, z| json!((z * 8 + y) * 16 + x)), "{gpu:?}");
    }
}

#[test]
fn waves_elsewhere_are_unwound_to_the_variable_or_out_of_its_scope() {
    let program = program("-O0");
    for gpu in kind_gpus() {
        let commands =
            "break @twice; break @odd; run cube; work-item 0,0,0; multi-watch value; up; multi-watch inner
            multi-watch y; work-item 1,0,1; multi-watch y; thread 1; multi-watch inner";
        let views = views(Debugger::on_gpu(&gpu, &program), commands);
        let [value, inner, y, y_from_the_kernel, inner_from_the_host] = &views[..] else {
            panic!("{views:?}")
        };
        assert_eq!(value["grid"]["states"], json!([["value", 128], ["out_of_scope", 128]]));
        assert_eq!(inner["grid"]["values"], in_cube(|x, _, z| json!((z == 0).then_some(7 * x))));
        assert_eq!(y["grid"]["values"], in_cube(|x, y, z| json!((z == 0 || x % 2 == 1).then_some(y))));
        assert_eq!(y["summary"]["counts"], json!({ "value": 192, "inactive": 64 }));
        assert_eq!((y_from_the_kernel, inner_from_the_host), (y, inner));
    }
}

#[test]
fn the_one_nan_is_named_and_its_cause_is_a_step_away() {
    let (gpu, program) = (Gpu::any(), program("-O0"));
    let transcript = Debugger::on_gpu(&gpu, &program).transcript(
        "break @ratio if ratio != ratio; run cube; multi-watch ratio; work-item 11,5,1; print distance",
    );
    assert_in_order(
        &transcript,
        &["1 NaN, 0 infinite", "1 outlier:\n  (11,5,1) = nan", "z=1", " nan ", "$1 = 0"],
    );
}

#[test]
fn a_grid_beyond_the_limit_is_cut_to_what_is_on_the_gpu() {
    let (gpu, program) = (Gpu::kind("gfx90a").with(&["--cus", "2"]), program("-O0"));
    let transcript = Debugger::on_gpu(&gpu, &program).transcript("break @drift; run huge; multi-watch index");
    assert_in_order(
        &transcript,
        &[" x 1 work-items of drift", "(the part that is on the GPU)", "max 63 at (63,0,0)"],
    );
}

#[test]
fn what_cannot_be_shown_says_why() {
    let (gpu, program) = (Gpu::any(), program("-O0"));
    let commands = "multi-watch; multi-watch x; break main; run cube; multi-watch count; break @ratio; continue
        multi-watch pair; multi-watch missing; multi-watch x = 1; multi-watch *(int *) 8; multi-watch -at 16,0 x
        save multi-watch x x.txt; save multi-watch x no/such.csv; save multi-watch 7 x.csv; print x";
    let errors = [
        "There is no multi-watch yet",
        "The program is not being run.",
        "No kernel is running",
        "A value of type `Pair' is not one number",
        "No symbol \"missing\" in current context.",
        "Assignments and calls are not made here",
        "Cannot access memory at address 0x8",
        "(16,0,0) is outside this view (int, ",
        "must end in .csv, .npy or .png",
        "Cannot write no/such.csv: No such file",
        "No view number 7",
    ];
    assert_in_order(&Debugger::on_gpu(&gpu, &program).transcript(commands), &errors);
}

#[test]
fn a_saved_multi_watch_leaves_its_gaps_open() {
    let (gpu, program) = (Gpu::kind("gfx90a"), program("-O0"));
    let mut debugger = Debugger::on_gpu(&gpu, &program);
    let commands = "break @odd; run cube; multi-watch id; save multi-watch id.csv; save multi-watch 1 id.npy
        save multi-watch id == 3 ? -1e6 : id == 5 ? 1e6 : ratio ratio.png";
    debugger.run(commands).success();
    let checks = "rows = np.loadtxt('id.csv', delimiter=',', skiprows=1, dtype=int)
assert (rows[:, 3] == np.arange(1, 256, 2)).all() and (rows[:, :3] @ [1, 16, 128] == rows[:, 3]).all()
ids = np.arange(256).reshape(2, 8, 16)
np.testing.assert_array_equal(np.load('id.npy'), np.where(ids % 2, ids, np.nan))
picture = Image.open('ratio.png')
print(picture.size, *[picture.getpixel(at) for at in [(0, 0), (1, 0), (1, 8), (3, 0), (5, 0), (11, 13)]])";
    let yellow_black_white_red_purple_cyan =
        "(255, 255, 0) (0, 0, 0) (255, 255, 255) (255, 0, 0) (160, 32, 240) (0, 255, 255)";
    assert_eq!(
        python(debugger.directory(), checks),
        format!("(16, 16) {yellow_black_white_red_purple_cyan}\n")
    );
}
