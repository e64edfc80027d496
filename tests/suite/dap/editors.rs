//! Clients that others wrote debug a kernel, with the settings of the manual.

use expect_test::expect;

use crate::support::clients::{Clients, documented_settings};

#[test]
fn microsofts_client_debugs_a_kernel() {
    let clients = Clients::new();
    let (source, folder) = (&clients.saxpy.source, clients.saxpy.path.parent().unwrap());
    let configuration = documented_settings("json").replace("${workspaceFolder}", folder.to_str().unwrap());
    let printed =
        clients.run_script("node", "testsupport_session.js", &[&configuration, source.to_str().unwrap()]);
    expect![[r#"
        saxpy: work-item (0,0,0)[70,0,0]
        step by 1 line: i=70 scaled=140 sum=141
        y[0]=1 y[64]=129 y[255]=511 wrong=0
        status 0
    "#]]
    .assert_eq(&printed);
}

#[test]
fn emacs_debugs_a_kernel() {
    expect![[r#"
        in saxpy, scaled: 140
        in saxpy, print sum: $2 = 141
        y[0]=1 y[64]=129 y[255]=511 wrong=0
    "#]]
    .assert_eq(&Clients::new().run_emacs("sessions-dap"));
}
