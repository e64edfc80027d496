//! Arrays of the host and the GPU, and their differences.

use expect_test::expect;
use serde_json::json;

use super::*;
use crate::support::debugger::assert_in_order;
use crate::support::gpu::Gpu;

#[test]
fn a_wrong_halo_shows_as_stripes_of_differences() {
    let (gpu, program) = (Gpu::any(), program("-O0"));
    let commands =
        "break @after_blur; run blur; diff out expected; diff; diff; diff; diff; print $_differences
        diff -tolerance 1 out expected; diff out 48x16 expected -relative 0.03";
    let transcript = Debugger::on_gpu(&gpu, &program).transcript(commands);
    expect![[r#"
        +diff out expected
        Diff 1: out - expected (float, 48 x 16 elements)
        768 with a value
        32 of 768 differ, within [0][15] to [15][31]; the largest difference is -1 at [0][15].
          [0][15]: 44 against 45, off by -1
          [0][31]: 92 against 93, off by -1
          [1][15]: 50 against 51, off by -1
          [1][31]: 98 against 99, off by -1
          [2][15]: 56 against 57, off by -1
          [2][31]: 104 against 105, off by -1
          [3][15]: 62 against 63, off by -1
          [3][31]: 110 against 111, off by -1
          [4][15]: 68 against 69, off by -1
          [4][31]: 116 against 117, off by -1
          22 more; "diff" alone goes on.
        |▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒<▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒<▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒|
        |▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒<▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒<▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒|
        |▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒<▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒<▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒|
        |▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒<▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒<▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒|
        |▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒<▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒<▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒|
        |▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒<▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒<▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒|
        |▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒<▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒<▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒|
        |▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒<▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒<▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒|
        Each mark is 1 x 2: < below and > above the rest, N NaN, ? no value.
        +diff
          [5][15]: 74 against 75, off by -1
          [5][31]: 122 against 123, off by -1
          [6][15]: 80 against 81, off by -1
          [6][31]: 128 against 129, off by -1
          [7][15]: 86 against 87, off by -1
          [7][31]: 134 against 135, off by -1
          [8][15]: 92 against 93, off by -1
          [8][31]: 140 against 141, off by -1
          [9][15]: 98 against 99, off by -1
          [9][31]: 146 against 147, off by -1
          12 more; "diff" alone goes on.
        +diff
          [10][15]: 104 against 105, off by -1
          [10][31]: 152 against 153, off by -1
          [11][15]: 110 against 111, off by -1
          [11][31]: 158 against 159, off by -1
          [12][15]: 116 against 117, off by -1
          [12][31]: 164 against 165, off by -1
          [13][15]: 122 against 123, off by -1
          [13][31]: 170 against 171, off by -1
          [14][15]: 128 against 129, off by -1
          [14][31]: 176 against 177, off by -1
          2 more; "diff" alone goes on.
        +diff
          [15][15]: 134 against 135, off by -1
          [15][31]: 182 against 183, off by -1
        +diff
        No more differences.
        +print $_differences
        $1 = 32
        +diff -tolerance 1 out expected
        Diff 2: out - expected (float, 48 x 16 elements)
        768 with a value
        All 768 agree; the largest difference is -1 at [0][15].
        +diff out 48x16 expected -relative 0.03
        Diff 3: out - expected (float, 48 x 16 elements)
        768 with a value
        All 768 agree; the largest difference is -1 at [0][15].
    "#]]
    .assert_eq(&transcript[transcript.find("+diff").unwrap()..]);
}

#[test]
fn arrays_pointers_containers_and_shared_memory_are_viewed() {
    let (gpu, program) = (Gpu::any(), program("-O0"));
    let commands = "break @blurred work-item 16,4; break @after_blur; run blur; view tile; continue
        view image; view in 48x16; view *in@48@16; view counts; view image 8x2x3; view pixels 12x16; view pixels 4x12x16";
    let views = views(Debugger::on_gpu(&gpu, &program), commands);
    let grids: Vec<_> = views.iter().map(|view| (&view["grid"]["shape"], &view["grid"]["values"])).collect();
    let tile: Json = (0..72).map(|cell| f64::from((15 + cell % 18).min(31) + 2 * (4 + cell / 18))).collect();
    let image: Json = (0..768).map(|cell| f64::from(cell % 48 + 2 * (cell / 48))).collect();
    assert_eq!(grids[0], (&json!([18, 4, 1]), &tile));
    assert_eq!(grids[1..4], [(&json!([48, 16, 1]), &image); 3]);
    assert_eq!((grids[4].1, &views[4]["grid"]["element"]), (&json!([3, -1, 4]), &json!("i16")));
    assert_eq!(grids[5].0, &json!([8, 2, 3]));
    assert_eq!(grids[6..], [(&json!([4, 12, 16]), &image); 2]);
}

#[test]
fn numpys_files_are_compared_by_their_subscripts() {
    let (gpu, program) = (Gpu::any(), program("-O0"));
    let mut debugger = Debugger::on_gpu(&gpu, &program);
    let files = "image = np.arange(48) + 2 * np.arange(16)[:, None]
np.save('columns.npy', np.asfortranarray(image.astype('>i4')))
np.save('flat.npy', image.ravel().astype(np.float16))
np.save('complex.npy', image * 1j)
open('cut.npy', 'wb').write(open('flat.npy', 'rb').read()[:-1])
open('text.npy', 'w').write('1, 2, 3')
image = image.astype(float)
image[9, 40] = np.nan
np.save('one nan.npy', image)";
    python(debugger.directory(), files);
    let commands =
        "break @after_blur; run blur; diff in columns.npy; diff columns.npy image; diff flat.npy image
        diff in 'one nan.npy'; diff counts flat.npy; diff in complex.npy; diff in cut.npy; diff in text.npy
        view in; view status; view image 100x100; view in 5000x5000; view (float *) 8 4; diff in out";
    let texts = [
        "All 768 agree.",
        "All 768 agree.",
        "All 768 agree.",
        "1 of 768 differs.\n  [9][40]: 58 against nan",
        "The shapes differ: 3 and 768.",
        "its type, <c16, is not a plain number.",
        "it is shorter than its shape says.",
        "it is not a .npy file.",
        "The size of `in' is unknown; add a shape",
        "`status' is neither an array nor a pointer",
        "The shape has 10000 elements, but only 768",
        "5000 x 5000 x 1 values are more than the limit of 16777216",
        "Cannot access memory at address 0x8",
        "is unknown; add a shape",
    ];
    assert_in_order(&debugger.transcript(commands), &texts);
}

#[test]
fn fortran_arrays_keep_their_bounds_and_their_order() {
    for compiler in ["gfortran", "flang"] {
        let program = Program::build(compiler, "fortran/values.f90", &["-g", "-O0"]);
        let mut debugger = Debugger::on(&program);
        python(debugger.directory(), "np.save('rows.npy', np.arange(-1, 3)[:, None] + [10, 20, 30])");
        let commands =
            "break @ready; run; view u; save view u.npy; diff u rows.npy; view window; view backwards
            view heap(:, -1); view never; info views; delete view 1-4; info views";
        let texts = [
            "4 x 3 elements from (-1,1))",
            "min 9 at (-1,1), max 32 at (2,3)",
            "-1   0   1   2\n  1   9  10  11  12\n  2  19  20  21  22\n",
            "All 12 agree.",
            "1  19  21\n  2  29  31\n",
            "1   5   3   1\n",
            "1  16  25  36\n",
            "not allocated",
            "2    diff  u - rows.npy",
            "What\n5    view  heap(:, -1)\n",
        ];
        assert_in_order(&debugger.transcript(commands), &texts);
        python(debugger.directory(), "np.testing.assert_array_equal(np.load('u.npy'), np.load('rows.npy'))");
    }
}
