//! Front ends that were written for gdb debug a kernel.

use expect_test::expect;

use crate::support::clients::Clients;

#[test]
fn pygdbmi_debugs_a_kernel() {
    let clients = Clients::new();
    let printed =
        clients.run_script("python3", "pygdbmi_session.py", &[clients.saxpy.path.to_str().unwrap()]);
    expect![[r#"
        breakpoint-hit in saxpy with lanes 6
        grid [256,1,1] with ['Shared', 'Private']
        end-stepping-range
        {'scaled': '140', 'sum': '141', 'i': '70'}
        ['70', '0', '0']
        exited-normally
        y[0]=1 y[64]=129 y[255]=511 wrong=0
        stray lines: []
    "#]]
    .assert_eq(&printed);
}

#[test]
fn emacs_debugs_a_kernel() {
    expect![[r#"
        1 breakpoint keep y
        0 in saxpy
        AMDGPU Wave
        int i 70
        float sum 141
        exec 0xffffffffffffffff
        flat_store_dword
        y[0]=1 y[64]=129 y[255]=511 wrong=0
        exited normally
    "#]]
    .assert_eq(&Clients::new().run_emacs("sessions-gdb"));
}
