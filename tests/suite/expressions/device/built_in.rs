//! The variables that tell a lane where it is.

use expect_test::expect;

use super::*;

#[test]
fn convenience_variables_agree_with_the_program() {
    check(
        r#"tbreak @coordinates if $_streq($_lane_workgroup_pos, "[7,3,1]") && $_regex($_dispatch_pos, ".2,1,3./"); run coordinates"#,
        r#"info locals; print $_lane_workgroup_pos; print $_lane == 63 % warpSize; print $_lane_count == warpSize
           print $_thread_workgroup_pos[0] - '0' == 63 / warpSize; print $_wave_id == $_dispatch_pos
           thread 1; print $_lane; print $_lane_count; print $_wave_id"#,
        expect![[r#"
            +info locals
            x = 7
            y = 3
            z = 1
            group = 312
            +print $_lane_workgroup_pos
            "[7,3,1]"
            +print $_lane == 63 % warpSize
            true
            +print $_lane_count == warpSize
            true
            +print $_thread_workgroup_pos[0] - '0' == 63 / warpSize
            true
            +print $_wave_id == $_dispatch_pos
            true
            +thread 1
            +print $_lane
            0
            +print $_lane_count
            0
            +print $_wave_id
            void
        "#]],
    );
}

#[test]
fn hip_builtin_variables_work_in_any_device_frame_unless_a_local_hides_them() {
    check(
        "tbreak shadowing if threadIdx.x == 7 && threadIdx.y == 3 && threadIdx.z == 1; run coordinates",
        "print threadIdx; print blockIdx; print blockDim; print gridDim; print warpSize; print ::warpSize == 8 * sizeof($exec)
         up; print threadIdx.x == x; print warpSize == 8 * sizeof($exec); print threadIdx.x = 1; thread 1; print threadIdx",
        expect![[r#"
            +print threadIdx
            {x = 7, y = 3, z = 1}
            +print blockIdx
            {x = 2, y = 1, z = 3}
            +print blockDim
            {x = 8, y = 4, z = 2}
            +print gridDim
            {x = 3, y = 2, z = 4}
            +print warpSize
            -989
            +print ::warpSize == 8 * sizeof($exec)
            true
            +up
            +print threadIdx.x == x
            true
            +print warpSize == 8 * sizeof($exec)
            true
            +print threadIdx.x = 1
            Left operand of assignment is not an lvalue.
            +thread 1
            +print threadIdx
            No symbol "threadIdx" in current context: only code on a GPU has it.
        "#]],
    );
}

#[test]
fn hip_builtin_variables_need_no_debug_information() {
    let setup = r#"tbreak coordinates if blockIdx.z == 3 && blockIdx.x + blockIdx.y == 0 && $_lane_workgroup_pos == "[1,2,1]"
                   run coordinates"#;
    let commands = "print threadIdx; print blockIdx; print gridDim; print (int)visible";
    check_all(
        sessions(built_with(&["-O1"]), setup, commands),
        expect![[r#"
        +print threadIdx
        {x = 1, y = 2, z = 1}
        +print blockIdx
        {x = 0, y = 0, z = 3}
        +print gridDim
        {x = 3, y = 2, z = 4}
        +print (int)visible
        11
    "#]],
    );
}

#[test]
fn hip_builtin_variables_complete_only_on_a_wave() {
    check(
        IN_LANE_3,
        "complete print threadI; complete print blockDim.; complete print $_lane_; thread 1; complete print warpSi",
        expect![[r#"
            +complete print threadI
            print threadIdx
            +complete print blockDim.
            print blockDim.x
            print blockDim.y
            print blockDim.z
            +complete print $_lane_
            print $_lane_count
            print $_lane_workgroup_pos
            +thread 1
            +complete print warpSi
        "#]],
    );
}
